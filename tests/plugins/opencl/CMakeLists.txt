add_executable(disk_cache_tests disk_cache_test.cc)
target_link_libraries(disk_cache_tests PRIVATE Tenon::plugin_api GTest::gtest_main)
gtest_discover_tests(disk_cache_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
add_dependencies(tenon_tests disk_cache_tests)

if(TARGET tenon_opencl)
  add_executable(opencl_tests
    device_test.cc
    ../printed/loops_test.cc
    ../printed/scalars_test.cc
    ../../support/models.cc)
  target_compile_definitions(opencl_tests PRIVATE TENON_PRINTING_DEVICE="OPENCL")
  target_link_libraries(opencl_tests PRIVATE test_support tenon)
  add_dependencies(opencl_tests tenon_cpu tenon_opencl tenon_reference)
  gtest_discover_tests(opencl_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
  add_dependencies(tenon_tests opencl_tests)
endif()
