find_package(absl REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Threads REQUIRED)

# Nothing replaces the library's own functions, so its calls to them may be direct or inlined.
add_compile_options(-fno-semantic-interposition)
add_link_options(LINKER:-Bsymbolic-functions)

add_library(tenon_core_headers INTERFACE)
target_include_directories(tenon_core_headers INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_link_libraries(tenon_core_headers INTERFACE
  Tenon::plugin_api absl::status absl::statusor absl::strings Threads::Threads)

# The base builds and is tested without the passes and the runtime above it.
add_library(tenon_base OBJECT
  cancellation.cc
  config.cc
  dtype.cc
  elements.cc
  error.cc
  fork_guard.cc
  growth.cc
  host_memory.cc
  large_blocks.cc
  limits.cc
  memory_budget.cc
  nearest.cc
  sequence.cc
  tensor.cc
  tensor_parts.cc
  tensor_text.cc
  weight.cc
  devices/device.cc
  devices/device_name.cc
  devices/loader.cc
  devices/plugin_op.cc
  devices/registration.cc
  devices/registry.cc
  devices/residence.cc
  devices/selection.cc
  graph/analysis.cc
  graph/attrs.cc
  graph/dim.cc
  graph/graph.cc
  graph/parser.cc
  graph/printer.cc
  graph/source.cc
  graph/subgraph.cc
  graph/type.cc
  kernels/abi_node.cc
  ops/activations.cc
  ops/arrays.cc
  ops/assertion.cc
  ops/attention.cc
  ops/boxes.cc
  ops/built_in.cc
  ops/calls.cc
  ops/checks.cc
  ops/control.cc
  ops/draws.cc
  ops/einsum.cc
  ops/elementwise.cc
  ops/epilogue.cc
  ops/fourier.cc
  ops/functions.cc
  ops/guarantee.cc
  ops/indices.cc
  ops/matmul.cc
  ops/movement.cc
  ops/normalization.cc
  ops/op_def.cc
  ops/ops.cc
  ops/quantization.cc
  ops/random.cc
  ops/reductions.cc
  ops/resize.cc
  ops/search.cc
  ops/sequences.cc
  ops/slicer.cc
  ops/sliding.cc
  ops/spectra.cc
  ops/strings.cc
  ops/taps.cc
  ops/windows.cc
)
target_link_libraries(tenon_base PUBLIC tenon_core_headers ${CMAKE_DL_LIBS} PRIVATE tenon_internal Boost::headers)
set_source_files_properties(config.cc PROPERTIES COMPILE_DEFINITIONS
  "TENON_VERSION=\"${PROJECT_VERSION}\";TENON_WITH_CUDA=$<BOOL:${TENON_WITH_CUDA}>;TENON_WITH_XLA=$<BOOL:${TENON_WITH_XLA}>")
set_source_files_properties(devices/loader.cc PROPERTIES COMPILE_DEFINITIONS BOOST_DLL_USE_STD_FS)

add_library(tenon_lasting_statics OBJECT lasting_statics.cc)

add_library(tenon SHARED
  debugger.cc
  eager/array_ops.cc
  eager/dispatch.cc
  eager/math_ops.cc
  eager/operands.cc
  eager/reduction_ops.cc
  eager/strided_slice.cc
  eager/tape.cc
  eager/tensor_like.cc
  eager/trace.cc
  eager/trace_cache.cc
  eager/variable.cc
  kernels/partition.cc
  kernels/stages.cc
  kernels/string_store.cc
  loops/index_map.cc
  loops/loop_program.cc
  loops/loop_text.cc
  loops/lower.cc
  loops/region.cc
  passes/algebra.cc
  passes/attention.cc
  passes/composites.cc
  passes/epilogues.cc
  passes/layer_norm.cc
  passes/padding.cc
  passes/passes.cc
  passes/pattern.cc
  passes/placement.cc
  passes/quantization.cc
  passes/rewrite.cc
  passes/scale_folding.cc
  passes/transposes.cc
  passes/widening.cc
  runtime/appends.cc
  runtime/binding.cc
  runtime/control_calls.cc
  runtime/executor.cc
  runtime/fusion.cc
  runtime/inputs.cc
  runtime/loans.cc
  runtime/memory_planner.cc
  runtime/model.cc
  runtime/partitioning.cc
  runtime/plan.cc
  runtime/profile.cc
  runtime/program.cc
  runtime/prologue.cc
  runtime/restoring.cc
  runtime/runner.cc
  runtime/sequence_calls.cc
  runtime/simple_calls.cc
  runtime/settings.cc
  runtime/steady_loop.cc
  runtime/step_info.cc
  runtime/step_symbols.cc
  runtime/thread_share.cc
  runtime/unscaler.cc
  runtime/workspace.cc)
target_link_libraries(tenon PUBLIC tenon_core_headers
  PRIVATE tenon_base tenon_internal tenon_lasting_statics absl::inlined_vector)

install(TARGETS tenon LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include COMPONENT development)
