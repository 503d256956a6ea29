set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tenon")
add_compile_definitions(TENON_VERSION="${PROJECT_VERSION}")

add_subdirectory(reference)
add_subdirectory(cpu)
if(TENON_WITH_CUDA)
  add_subdirectory(cuda)
endif()
