cmake_minimum_required(VERSION 3.25)
project(@name@ VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(SKBUILD)
  # pip is building a wheel. The kit is in the environment that has Tenon, even if that is not on PATH.
  cmake_path(GET Python_EXECUTABLE PARENT_PATH scripts)
  list(APPEND CMAKE_PREFIX_PATH "${scripts}/..")
endif()
find_package(TenonPlugin @abi@ REQUIRED)

tenon_add_plugin(@name@ plugin.cc)
target_compile_definitions(tenon_@name@ PRIVATE PLUGIN_VERSION="${PROJECT_VERSION}")

if(SKBUILD)
  # The package that the entry point in pyproject.toml names.
  install(TARGETS tenon_@name@ LIBRARY DESTINATION tenon_@name@_plugin)
  return()
endif()

# Tenon loads every plugin in this folder of its own prefix.
install(TARGETS tenon_@name@ LIBRARY DESTINATION lib/tenon)

enable_testing()
find_program(TENON_PROGRAM tenon DOC "The tenon command, which runs the conformance suite")
if(NOT TENON_PROGRAM)
  message(WARNING "The tenon command was not found, so the test cannot run. Set TENON_PROGRAM.")
endif()
add_test(NAME conformance COMMAND "${TENON_PROGRAM}" check "$<TARGET_FILE:tenon_@name@>")
