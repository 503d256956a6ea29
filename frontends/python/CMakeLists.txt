find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package "${PROJECT_BINARY_DIR}/python/tenon")

nanobind_add_module(tenon_python NB_DOMAIN tenon NOMINSIZE NB_SUPPRESS_WARNINGS
  arrays.cc
  config.cc
  conversion.cc
  module.cc
  ops.cc
  programs.cc
  tensor.cc)
target_link_libraries(tenon_python PRIVATE Tenon::tenon tenon_internal)
set_target_properties(tenon_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/tenon" tenon/*.py)
foreach(source ${sources})
  add_custom_command(OUTPUT "${package}/${source}" DEPENDS "tenon/${source}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/tenon/${source}" "${package}/${source}"
    # As pip would, so that the build starts as quickly as an installed package.
    COMMAND "${Python_EXECUTABLE}" -m py_compile "${package}/${source}")
  list(APPEND copies "${package}/${source}")
endforeach()

# Where a wheel has the command, for `python -m tenon`.
file(MAKE_DIRECTORY "${package}/bin")
file(CREATE_LINK ../../../bin/tenon "${package}/bin/tenon" SYMBOLIC)

# This imports the package, so the target gives all of it.
nanobind_add_stub(tenon_python_package
  MODULE tenon._core
  OUTPUT "${package}/_core.pyi"
  MARKER_FILE "${package}/py.typed"
  PYTHON_PATH "${PROJECT_BINARY_DIR}/python"
  PATTERN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt"
  INCLUDE_PRIVATE
  DEPENDS tenon_python ${copies})

# In a wheel, the installed tree is the package's folder.
if(SKBUILD)
  install(TARGETS tenon_python LIBRARY DESTINATION .)
  install(FILES "${package}/_core.pyi" "${package}/py.typed" DESTINATION .)
endif()
