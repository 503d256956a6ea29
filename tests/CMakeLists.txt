find_package(absl REQUIRED)
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

tenon_add_plugin(deferred abi/deferred_plugin.cc)
tenon_add_plugin(tiny abi/tiny_plugin.c)
target_compile_options(tenon_tiny PRIVATE -pedantic-errors)
set_target_properties(tenon_tiny PROPERTIES C_EXTENSIONS OFF)

add_library(test_support OBJECT support/tensors.cc)
target_link_libraries(test_support PUBLIC tenon_core_headers tenon_internal GTest::gmock GTest::gtest_main)
target_compile_definitions(test_support PUBLIC TENON_TEST_PLUGINS="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

add_library(model_support OBJECT support/models.cc)
target_link_libraries(model_support PUBLIC test_support)

# Linked without libtenon, which shows that the base stands alone.
add_executable(base_tests
  core/base/dim_test.cc
  core/base/ops_test.cc
  core/base/registry_test.cc
  core/base/tensor_test.cc
  core/base/text_test.cc)
target_link_libraries(base_tests PRIVATE test_support tenon_base rapidcheck)

add_executable(runtime_tests
  core/eager/eager_test.cc
  core/passes/algebra_test.cc
  core/passes/attention_test.cc
  core/passes/composites_test.cc
  core/passes/convolutions_test.cc
  core/runtime/constants_test.cc
  core/runtime/control_test.cc
  core/runtime/fallback_test.cc
  core/runtime/fusion_test.cc
  core/runtime/growth_test.cc
  core/runtime/memory_test.cc
  core/runtime/partitions_test.cc
  core/runtime/plugin_ops_test.cc
  core/runtime/shapes_test.cc
  core/runtime/step_info_test.cc
  core/runtime/weights_test.cc
  plugins/cpu_attention_test.cc
  plugins/cpu_layers_test.cc
  plugins/cpu_loops_test.cc
  plugins/cpu_quantized_weights_test.cc
  plugins/cpu_random_graphs_test.cc
  plugins/cpu_threads_test.cc
  plugins/reference_test.cc
  ../plugins/cpu/processor.cc)
target_link_libraries(runtime_tests PRIVATE test_support model_support tenon)
add_dependencies(runtime_tests tenon_cpu tenon_reference tenon_deferred tenon_tiny)
add_dependencies(base_tests tenon_tiny)

# Apart, so that a build for ThreadSanitizer needs little else.
add_executable(thread_tests core/runtime/threads_test.cc)
target_link_libraries(thread_tests PRIVATE test_support model_support tenon)
add_dependencies(thread_tests tenon_reference tenon_deferred tenon_tiny)

foreach(tests base_tests runtime_tests thread_tests)
  gtest_discover_tests(${tests} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endforeach()
# Compiling and linting the tests takes longer than running them.
target_compile_options(test_support PUBLIC $<$<CONFIG:Release>:-O1>)

add_executable(run_many models/run_many.cc)
add_executable(exit_with_live_models models/exit_with_live_models.cc)
add_executable(bench_peak bench/peak.cc)
add_executable(bench_ulps bench/ulps.cc)
foreach(program exit_with_live_models run_many bench_peak bench_ulps)
  target_link_libraries(${program} PRIVATE Tenon::tenon tenon_internal)
endforeach()

add_custom_target(tenon_tests DEPENDS base_tests runtime_tests thread_tests exit_with_live_models run_many bench_peak bench_ulps)

add_subdirectory(abi)
add_subdirectory(conformance)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(plugins/opencl)
if(TENON_WITH_CUDA)
  add_subdirectory(plugins/cuda)
endif()
