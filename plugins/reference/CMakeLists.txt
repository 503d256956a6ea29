tenon_add_plugin(reference
  detection.cc
  elementwise.cc
  matmul.cc
  movement.cc
  numbers.cc
  plugin.cc
  reductions.cc
  signal.cc)
target_link_libraries(tenon_reference PRIVATE tenon_internal)
install(TARGETS tenon_reference LIBRARY DESTINATION lib/tenon)
