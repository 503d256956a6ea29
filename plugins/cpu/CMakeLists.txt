find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy REQUIRED)
# Not oneDNN's own package file: Debian's demands OpenCL, which this plugin does not use.
find_path(TENON_DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(TENON_DNNL_LIBRARY dnnl REQUIRED)

tenon_add_plugin(cpu
  activation.cc
  activation_routines.cc
  attention.cc
  attention_block.cc
  boxes.cc
  convolution.cc
  denormals.cc
  fourier.cc
  geometry.cc
  indexing.cc
  instruction_set.cc
  interpolation.cc
  loops.cc
  matmul.cc
  normalization.cc
  onednn.cc
  packed_convolution.cc
  packed_elements.cc
  plugin.cc
  pooling.cc
  primitive.cc
  processor.cc
  products/channel_windows.cc
  products/depthwise.cc
  products/panels.cc
  products/product.cc
  products/tile.cc
  products/window_rows.cc
  products/winograd.cc
  products/winograd_transforms.cc
  quantized.cc
  quantized_amx.cc
  quantized_block_tiles.cc
  quantized_blocks.cc
  quantized_digits.cc
  quantized_integers.cc
  quantized_tiles.cc
  quantized_weights.cc
  routines.cc
  schedule.cc
  threads.cc
  tiles.cc
  vector_routines.cc
  walker.cc
  weight_memory.cc
)
target_include_directories(tenon_cpu SYSTEM PRIVATE "${TENON_DNNL_INCLUDE_DIR}")
target_link_libraries(tenon_cpu PRIVATE
  tenon_internal "${TENON_DNNL_LIBRARY}" hwy::hwy OpenMP::OpenMP_CXX)
# A release uses only Highway's headers, and its library is slow to start.
target_link_options(tenon_cpu PRIVATE LINKER:--as-needed)
set_source_files_properties(loops.cc plugin.cc PROPERTIES COMPILE_DEFINITIONS TENON_WITH_XLA=$<BOOL:${TENON_WITH_XLA}>)
if(TENON_WITH_XLA)
  find_path(TENON_XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
  target_include_directories(tenon_cpu SYSTEM PRIVATE "${TENON_XBYAK_INCLUDE_DIR}")
  target_sources(tenon_cpu PRIVATE
    jit/code_pages.cc
    jit/compiler.cc
    jit/vector_builder.cc
    jit/vectorizer.cc
    jit/x86.cc
    jit/x86_assembler.cc)
endif()
# At -O2, GCC vectorises only loops whose length it knows.
set_source_files_properties(attention.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(routines.cc tiles.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(quantized_tiles.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
install(TARGETS tenon_cpu LIBRARY DESTINATION lib/tenon)
