// The formats behind tenon/tensor_files.h. Bad input throws Error.
#pragma once

#include <string>
#include <string_view>

#include "tenon/model.h"

namespace tenon {

bool is_npy(std::string_view contents);
Tensor parse_npy(std::string_view contents);
// The whole file for a tensor.
std::string format_npy(const Tensor& tensor);

bool is_npz(std::string_view contents);
NamedTensors parse_npz(std::string_view contents);
void save_npz(const std::string& path, const NamedTensors& tensors);

bool is_safetensors(std::string_view contents);
NamedTensors parse_safetensors(std::string_view contents);

}  // namespace tenon
