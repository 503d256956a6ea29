# Each folder is a project of its own, which the tests build against the installed kit. They are
# built here too, into `samples`, for the manual's examples.
set(TenonPlugin_DIR "${PROJECT_BINARY_DIR}/share/cmake/TenonPlugin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/samples")

file(GLOB projects CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(project ${projects})
  cmake_path(GET project PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
