set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/samples")

foreach(sample digits guarantee_const load_plugin select_device tf32_precision)
  add_executable(${sample} ${sample}/${sample}.cc)
  target_link_libraries(${sample} PRIVATE Tenon::tenon)
endforeach()

add_subdirectory(plugins)
