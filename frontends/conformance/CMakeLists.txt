# The suite behind `tenon check`.
add_library(tenon_conformance STATIC
  channel.cc
  comparison.cc
  data.cc
  device_checks.cc
  elementwise_forms.cc
  graph_forms.cc
  movement_forms.cc
  product_forms.cc
  quantized_forms.cc
  reduction_forms.cc
  window_forms.cc
  forms.cc
  guarded_run.cc
  interposer.cc
  leaks.cc
  report.cc
  restore_probe.cc
  result_checks.cc
  stage_wrappers.cc
  stress_checks.cc
  suite.cc
  supervisor.cc
  trial.cc
  worker.cc)
target_link_libraries(tenon_conformance PUBLIC tenon tenon_internal PRIVATE absl::str_format)
