# A program of its own, since it replaces operator new.
add_executable(fault_tests allocations.cc faults_test.cc flaky_device.cc)
target_link_libraries(fault_tests PRIVATE test_support model_support Tenon::tenon)
target_compile_definitions(fault_tests PRIVATE TENON_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(fault_tests tenon_cpu tenon_reference tenon_deferred)
gtest_discover_tests(fault_tests DISCOVERY_MODE PRE_TEST)
add_dependencies(tenon_tests fault_tests)
