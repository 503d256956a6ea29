tenon_add_plugin(cuda
  blas.cc
  device.cc
  gemm.cc
  library.cc
  matmul.cc
  plugin.cc
  runtime.cc)
target_include_directories(tenon_cuda SYSTEM PRIVATE "${TENON_CUDA_INCLUDE_DIR}")
target_link_libraries(tenon_cuda PRIVATE tenon_internal ${CMAKE_DL_LIBS})
cmake_path(GET TENON_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
set_source_files_properties(library.cc PROPERTIES COMPILE_DEFINITIONS TENON_CUDA_HOME="${toolkit}")
install(TARGETS tenon_cuda LIBRARY DESTINATION lib/tenon)
