# Each folder is a project of its own, which the tests build against the installed kit. They are
# added here only so that the linter and editors know how to compile them.
set(TenonPlugin_DIR "${PROJECT_BINARY_DIR}/share/cmake/TenonPlugin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/samples")

file(GLOB projects CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(project ${projects})
  cmake_path(GET project PARENT_PATH folder)
  add_subdirectory("${folder}" EXCLUDE_FROM_ALL)
endforeach()
