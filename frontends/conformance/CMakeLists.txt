# The suite behind `tenon check`.
file(GLOB form_sources CONFIGURE_DEPENDS *_forms.cc)
add_library(tenon_conformance STATIC
  channel.cc
  comparison.cc
  data.cc
  device_checks.cc
  ${form_sources}
  forms.cc
  guarded_run.cc
  interposer.cc
  leaks.cc
  report.cc
  result_checks.cc
  stage_wrappers.cc
  stress_checks.cc
  suite.cc
  supervisor.cc
  trial.cc
  worker.cc)
target_link_libraries(tenon_conformance PUBLIC tenon tenon_internal PRIVATE absl::str_format)
