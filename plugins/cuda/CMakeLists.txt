tenon_add_plugin(cuda
  attention.cc
  blas.cc
  compiler.cc
  device.cc
  epilogue.cc
  gemm.cc
  library.cc
  loops.cc
  matmul.cc
  memory.cc
  options.cc
  plugin.cc
  queue.cc
  runtime.cc)
target_include_directories(tenon_cuda SYSTEM PRIVATE "${TENON_CUDA_INCLUDE_DIR}")
target_link_libraries(tenon_cuda PRIVATE tenon_internal ${CMAKE_DL_LIBS})
cmake_path(GET TENON_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
set_source_files_properties(library.cc PROPERTIES COMPILE_DEFINITIONS TENON_CUDA_HOME="${toolkit}")

# This header came with version 9.
find_path(TENON_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS "${TENON_CUDA_INCLUDE_DIR}")
if(TENON_CUDNN_INCLUDE_DIR)
  target_sources(tenon_cuda PRIVATE convolution.cc dnn.cc)
  target_include_directories(tenon_cuda SYSTEM PRIVATE "${TENON_CUDNN_INCLUDE_DIR}")
  set_source_files_properties(options.cc plugin.cc PROPERTIES COMPILE_DEFINITIONS TENON_WITH_CUDNN)
endif()

install(TARGETS tenon_cuda LIBRARY DESTINATION lib/tenon)
