find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
# Debian's CMake package for libzip names tools that its -dev package does not bring.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
find_path(TENON_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# The file formats, which the core knows nothing of.
add_library(tenon_frontends SHARED
  load.cc
  mapped_file.cc
  model_folder.cc
  rows.cc
  text_ops.cc
  weight_loans.cc
  onnx/attention_rules.cc
  onnx/control_rules.cc
  onnx/convolution_rules.cc
  onnx/detection_rules.cc
  onnx/elementwise_rules.cc
  onnx/heads.cc
  onnx/importer.cc
  onnx/indexing_rules.cc
  onnx/layer_rules.cc
  onnx/linear_algebra_rules.cc
  onnx/linear_attention_rules.cc
  onnx/link.cc
  onnx/loss_rules.cc
  onnx/microsoft_attention_rules.cc
  onnx/microsoft_rules.cc
  onnx/normalization_rules.cc
  onnx/pooling_rules.cc
  onnx/proto.cc
  onnx/quantization_rules.cc
  onnx/quantized_product_rules.cc
  onnx/random_rules.cc
  onnx/recurrent_rules.cc
  onnx/reduction_rules.cc
  onnx/resize_rules.cc
  onnx/rule_table.cc
  onnx/rules.cc
  onnx/sampling_rules.cc
  onnx/scan.cc
  onnx/scatter_rules.cc
  onnx/scope.cc
  onnx/search_rules.cc
  onnx/sequence_rules.cc
  onnx/shape_rules.cc
  onnx/signal_rules.cc
  onnx/tensor_proto.cc
  onnx/text_rules.cc
  onnx/training_rules.cc
  onnx/windows.cc
  tensorflow/array_rules.cc
  tensorflow/checkpoint.cc
  tensorflow/control_rules.cc
  tensorflow/crc32c.cc
  tensorflow/detection_rules.cc
  tensorflow/formats.cc
  tensorflow/frames.cc
  tensorflow/graph_rules.cc
  tensorflow/image_rules.cc
  tensorflow/importer.cc
  tensorflow/indexing_rules.cc
  tensorflow/linear_algebra_rules.cc
  tensorflow/link.cc
  tensorflow/list_rules.cc
  tensorflow/loop_form.cc
  tensorflow/math_rules.cc
  tensorflow/nn_rules.cc
  tensorflow/nodes.cc
  tensorflow/op_source.cc
  tensorflow/operands.cc
  tensorflow/part.cc
  tensorflow/part_source.cc
  tensorflow/proto.cc
  tensorflow/ragged_rules.cc
  tensorflow/random_rules.cc
  tensorflow/reduction_rules.cc
  tensorflow/resources.cc
  tensorflow/restorer.cc
  tensorflow/routine.cc
  tensorflow/rule_table.cc
  tensorflow/rules.cc
  tensorflow/saved_model.cc
  tensorflow/scope.cc
  tensorflow/session.cc
  tensorflow/signal_rules.cc
  tensorflow/sorted_table.cc
  tensorflow/string_rules.cc
  tensorflow/table_rules.cc
  tensorflow/tensor_proto.cc
  tensorflow/variable_rules.cc
  tensorflow/vocabulary_file.cc
  tensor_files/npy.cc
  tensor_files/npz.cc
  tensor_files/safetensors.cc
  tensor_files/tensor_files.cc)
target_include_directories(tenon_frontends PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_include_directories(tenon_frontends SYSTEM PRIVATE "${TENON_PROTOZERO_INCLUDE_DIR}")
target_link_libraries(tenon_frontends PUBLIC tenon
  PRIVATE tenon_internal tenon_lasting_statics nlohmann_json::nlohmann_json PkgConfig::libzip)
# What an application links.
add_library(Tenon::tenon ALIAS tenon_frontends)

add_subdirectory(conformance)
# A wheel has no place for it.
if(NOT SKBUILD)
  add_subdirectory(libtensorflow)
endif()

add_executable(tenon_cli
  cli/check_command.cc
  cli/describe_commands.cc
  cli/examples.cc
  cli/explain_command.cc
  cli/feeds.cc
  cli/main.cc
  cli/output.cc
  cli/profile_report.cc
  cli/run_commands.cc
  cli/test_command.cc
  cli/whole_file.cc)
target_link_libraries(tenon_cli PRIVATE
  Tenon::tenon tenon_conformance tenon_internal absl::str_format CLI11::CLI11
  nlohmann_json::nlohmann_json)
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
include(cli/plugin_tools.cmake)
include(cli/page/page.cmake)

install(TARGETS tenon_frontends tenon_cli LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
# package/ installs tenon.h, with a check of Abseil added.
install(DIRECTORY include/ DESTINATION include COMPONENT development PATTERN tenon.h EXCLUDE)

if(TENON_BUILD_PYTHON)
  add_subdirectory(python)
endif()
