# Settles TENON_WITH_CUDA. Only the toolkit's headers are needed: the plugin loads the libraries
# while it runs.
find_path(TENON_CUDA_INCLUDE_DIR cublasLt.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES include)

block(PROPAGATE TENON_CUDA_FOUND)
  set(TENON_CUDA_FOUND OFF)
  set(header "${TENON_CUDA_INCLUDE_DIR}/cuda_runtime_api.h")
  if(EXISTS "${header}")
    file(STRINGS "${header}" line REGEX "^#define +CUDART_VERSION ")
    string(REGEX MATCH "[0-9]+" version "${line}")
    if(version GREATER_EQUAL 13000)
      set(TENON_CUDA_FOUND ON)
    endif()
  endif()
endblock()

option(TENON_WITH_CUDA "Build the CUDA plugin" ${TENON_CUDA_FOUND})

if(TENON_WITH_CUDA AND NOT TENON_CUDA_FOUND)
  message(FATAL_ERROR "TENON_WITH_CUDA needs the headers of CUDA 13 or later; set CUDA_HOME")
elseif(NOT TENON_CUDA_FOUND)
  message(NOTICE "Skipping the CUDA plugin: the headers of CUDA 13 or later were not found")
elseif(NOT TENON_WITH_CUDA)
  message(NOTICE "Skipping the CUDA plugin: TENON_WITH_CUDA is off")
endif()
