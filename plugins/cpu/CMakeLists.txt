find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy REQUIRED)
# Not oneDNN's own package file: Debian's demands OpenCL, which this plugin does not use.
find_path(TENON_DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(TENON_DNNL_LIBRARY dnnl REQUIRED)

tenon_add_plugin(cpu
  activation.cc
  attention.cc
  attention_block.cc
  convolution.cc
  evaluator.cc
  matmul.cc
  normalization.cc
  onednn.cc
  packed_convolution.cc
  panel_matmul.cc
  plugin.cc
  pooling.cc
  primitive.cc
  processor.cc
  routines.cc
  schedule.cc
  threads.cc
  tiles.cc
  vector_routines.cc
  winograd.cc
  winograd_transforms.cc)
target_include_directories(tenon_cpu SYSTEM PRIVATE "${TENON_DNNL_INCLUDE_DIR}")
target_link_libraries(tenon_cpu PRIVATE
  tenon_internal "${TENON_DNNL_LIBRARY}" hwy::hwy OpenMP::OpenMP_CXX)
# At -O2, GCC vectorises only loops whose length it knows.
set_source_files_properties(attention.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(routines.cc tiles.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
install(TARGETS tenon_cpu LIBRARY DESTINATION lib/tenon)
