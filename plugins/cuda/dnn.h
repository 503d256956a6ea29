// cuDNN: its functions, its errors and its handles.
#pragma once

#include <cudnn.h>

#include <memory>
#include <string_view>

#include "plugins/cuda/library.h"

namespace tenon::cuda {

struct Dnn {
  plugin::Library library = load_library("cudnn", CUDNN_MAJOR);
  TENON_LIBRARY_FUNCTION(cudnnConvolutionBiasActivationForward);
  TENON_LIBRARY_FUNCTION(cudnnConvolutionForward);
  TENON_LIBRARY_FUNCTION(cudnnCreate);
  TENON_LIBRARY_FUNCTION(cudnnCreateActivationDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnCreateConvolutionDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnCreateFilterDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnCreateTensorDescriptor);

  TENON_LIBRARY_FUNCTION(cudnnDestroyActivationDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnDestroyConvolutionDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnDestroyFilterDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnDestroyTensorDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnGetConvolutionForwardWorkspaceSize);
  TENON_LIBRARY_FUNCTION(cudnnGetErrorString);
  TENON_LIBRARY_FUNCTION(cudnnSetActivationDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnSetConvolution2dDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnSetConvolutionGroupCount);
  TENON_LIBRARY_FUNCTION(cudnnSetConvolutionMathType);
  TENON_LIBRARY_FUNCTION(cudnnSetFilter4dDescriptor);
  TENON_LIBRARY_FUNCTION(cudnnSetStream);
  TENON_LIBRARY_FUNCTION(cudnnSetTensor4dDescriptor);
};

// Loads the library at the first call.
const Dnn& dnn();

// Throws if `status` is an error. `action` completes "cannot ...". Call it within a DeviceScope.
void check(cudnnStatus_t status, std::string_view action);

// A handle that nobody else has until it is let go. Call this within a DeviceScope.
std::shared_ptr<cudnnContext> borrow_dnn_handle(int gpu);

}  // namespace tenon::cuda
