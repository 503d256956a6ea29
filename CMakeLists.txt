cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the tests, as the target tenon_tests" OFF)
option(TENON_BUILD_PYTHON "Build the Python package; needs tools/requirements/build.txt" OFF)
option(TENON_WITH_XLA "Build the compiler: fusion, and x86 code through Xbyak" ON)
option(TENON_WITH_TEXT "Build the plugin for strings and lookup tables" ON)
option(TENON_WARNINGS_AS_ERRORS "Stop the build at a compiler warning" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TENON_WARNINGS_AS_ERRORS})

# The build tree has the layout of an installed one, and both can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
# For dependencies in a prefix that the system's loader does not search.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)

# Designated initialisers leave members at their defaults on purpose. Contraction is off so that
# a * b + c rounds the same way at every instruction set.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

# Gives the project's own code its private headers, as "core/graph/graph.h" and so on.
add_library(tenon_internal INTERFACE)
target_include_directories(tenon_internal INTERFACE "${PROJECT_SOURCE_DIR}")

# Before the core, which reports whether the build has CUDA.
include(plugins/cuda/toolkit.cmake)

add_subdirectory(plugin_api)
add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(frontends)
add_subdirectory(package)
if(NOT SKBUILD)
  add_subdirectory(samples)
endif()

if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
