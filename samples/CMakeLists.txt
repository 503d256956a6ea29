set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/samples")

add_executable(digits digits/digits.cc)
target_link_libraries(digits PRIVATE Tenon::tenon)
