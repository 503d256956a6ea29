tenon_add_plugin(opencl api.cc device.cc loops.cc matmul.cc plugin.cc)
target_include_directories(tenon_opencl SYSTEM PRIVATE
  "${TENON_OPENCL_INCLUDE_DIR}" "${TENON_CLBLAST_INCLUDE_DIR}")
target_compile_definitions(tenon_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(tenon_opencl PRIVATE tenon_internal ${CMAKE_DL_LIBS})
install(TARGETS tenon_opencl LIBRARY DESTINATION lib/tenon)
