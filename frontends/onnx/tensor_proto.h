// ONNX's TensorProto, with its data inside the message or in a file beside the model.
#pragma once

#include <string>
#include <string_view>

#include "tenon/tensor.h"

namespace tenon {
class WeightLoans;
}

namespace tenon::onnx {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// `path` is that of the file which holds the message. Without `loans` the data is copied.
NamedTensor parse_tensor(std::string_view bytes, const std::string& path,
                         WeightLoans* loans = nullptr);

// Throws UNIMPLEMENTED for a number that has no counterpart.
DType to_dtype(int64_t onnx_type);

}  // namespace tenon::onnx
