find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_library(TENON_LEVELDB leveldb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
# Debian's CMake package for libzip names tools that its -dev package does not bring.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
find_path(TENON_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# The file formats, which the core knows nothing of.
file(GLOB onnx_sources CONFIGURE_DEPENDS onnx/*.cc)
file(GLOB tensorflow_sources CONFIGURE_DEPENDS tensorflow/*.cc)
add_library(tenon_frontends SHARED
  load.cc
  mapped_file.cc
  rows.cc
  text_ops.cc
  ${onnx_sources}
  ${tensorflow_sources}
  tensor_files/npy.cc
  tensor_files/npz.cc
  tensor_files/safetensors.cc
  tensor_files/tensor_files.cc)
target_include_directories(tenon_frontends PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/include")
target_include_directories(tenon_frontends SYSTEM PRIVATE "${TENON_PROTOZERO_INCLUDE_DIR}")
target_link_libraries(tenon_frontends PUBLIC tenon
  PRIVATE tenon_internal nlohmann_json::nlohmann_json PkgConfig::libzip "${TENON_LEVELDB}")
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
  cli/feeds.cc
  cli/main.cc
  cli/output.cc
  cli/run_commands.cc
  cli/test_command.cc)
target_link_libraries(tenon_cli PRIVATE
  Tenon::tenon tenon_conformance tenon_internal absl::str_format CLI11::CLI11
  nlohmann_json::nlohmann_json)
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
include(cli/plugin_tools.cmake)

install(TARGETS tenon_frontends tenon_cli LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
install(DIRECTORY include/ DESTINATION include)

if(TENON_BUILD_PYTHON)
  add_subdirectory(python)
endif()
