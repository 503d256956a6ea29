// Tensors in files. Formats are told apart by content.
#pragma once

#include <string>

#include "tenon/model.h"

namespace tenon {

// One tensor: NumPy's .npy, or an ONNX TensorProto (.pb).
StatusOr<Tensor> read_tensor(const std::string& path);

// The same for an input or output of a model, which may be ONNX's SequenceProto or OptionalProto.
StatusOr<Tensor> read_value(const std::string& path, const TensorSpec& spec);

// Named tensors: NumPy's .npz, or .safetensors.
StatusOr<NamedTensors> read_tensors(const std::string& path);

// The file appears whole or not at all.
Status write_npz(const std::string& path, const NamedTensors& tensors);

}  // namespace tenon
