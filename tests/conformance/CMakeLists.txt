tenon_add_plugin(faulty faulty_plugin.cc)
set(samples "${PROJECT_SOURCE_DIR}/samples/plugins")
tenon_add_plugin(checked_custom_op "${samples}/custom_op/custom_op.cc")
tenon_add_plugin(checked_graph_compiler
  "${samples}/graph_compiler/graph_compiler.cc" "${samples}/graph_compiler/sdk.cc")

add_executable(conformance_tests conformance_test.cc)
target_link_libraries(conformance_tests PRIVATE tenon_conformance GTest::gtest_main)
gtest_discover_tests(conformance_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

add_dependencies(tenon_tests conformance_tests
  tenon_checked_custom_op tenon_checked_graph_compiler tenon_faulty)
