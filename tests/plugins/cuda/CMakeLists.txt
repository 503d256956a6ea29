# The stand-in has the file names of NVIDIA's libraries, in a folder of its own.
function(add_stand_in name header version_macro divisor)
  file(STRINGS "${TENON_CUDA_INCLUDE_DIR}/${header}" line REGEX "^#define +${version_macro} ")
  string(REGEX MATCH "[0-9]+" version "${line}")
  math(EXPR major "${version} / ${divisor}")
  add_library(stand_in_${name} SHARED ${ARGN})
  target_include_directories(stand_in_${name} SYSTEM PUBLIC "${TENON_CUDA_INCLUDE_DIR}")
  target_link_libraries(stand_in_${name} PRIVATE tenon_internal Tenon::plugin_api)
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION ${major}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/cuda_stand_in")
endfunction()

find_package(Boost REQUIRED CONFIG COMPONENTS context)
add_stand_in(cudart cuda_runtime_api.h CUDART_VERSION 1000
  stand_in/blocks.cc
  stand_in/cudart.cc
  stand_in/kernels.cc
  stand_in/memory.cc
  stand_in/streams.cc)
target_link_libraries(stand_in_cudart PRIVATE Boost::context ${CMAKE_DL_LIBS})
# AddressSanitizer cannot follow its switches between stacks.
set_source_files_properties(stand_in/blocks.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=address)

add_stand_in(nvrtc cuda_runtime_api.h CUDART_VERSION 1000 stand_in/nvrtc.cc)
target_link_libraries(stand_in_nvrtc PRIVATE stand_in_cudart)
target_compile_definitions(stand_in_nvrtc PRIVATE
  TENON_HOST_COMPILER="${CMAKE_CXX_COMPILER}"
  TENON_STAND_IN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/stand_in")
# A newer library makes the kernel cache miss, as a change to the prelude must.
set_property(TARGET stand_in_nvrtc PROPERTY LINK_DEPENDS
  "${CMAKE_CURRENT_SOURCE_DIR}/stand_in/device_code.h"
  "${CMAKE_CURRENT_SOURCE_DIR}/stand_in/prelude.inc")

add_stand_in(cublasLt cublas_api.h CUBLAS_VER_MAJOR 1 stand_in/cublas_lt.cc stand_in/gemm.cc)
target_link_libraries(stand_in_cublasLt PRIVATE stand_in_cudart)
# At -O2, GCC vectorises only loops whose length it knows.
set_source_files_properties(stand_in/gemm.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
add_custom_target(cuda_stand_in DEPENDS stand_in_cudart stand_in_cublasLt stand_in_nvrtc)

# It links the stand-in, so that is what the plugin finds when it asks for the libraries by name.
add_executable(cuda_tests
  device_test.cc
  layers_test.cc
  matmul_test.cc
  replay_test.cc
  residence_test.cc
  stand_in_test.cc
  ../printed/loops_test.cc
  ../printed/scalars_test.cc
  ../../support/models.cc)
target_compile_definitions(cuda_tests PRIVATE TENON_PRINTING_DEVICE="CUDA")
target_link_libraries(cuda_tests PRIVATE test_support tenon stand_in_cudart stand_in_cublasLt
  stand_in_nvrtc)
# An RPATH, unlike a RUNPATH, wins over a real toolkit in LD_LIBRARY_PATH.
target_link_options(cuda_tests PRIVATE "LINKER:--disable-new-dtags,--no-as-needed")
add_dependencies(cuda_tests tenon_cpu tenon_cuda tenon_reference)
gtest_discover_tests(cuda_tests TEST_PREFIX cuda. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
add_dependencies(tenon_tests cuda_tests)
