// Single elements of tensors, whatever their type: for literals, printing and comparing. An index
// is an offset from the first element, so in a dense tensor it is the row-major position.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tenon/tensor.h"

namespace tenon {

// Whether each element is one real number: all types but the complex and the opaque ones.
bool is_real(DType dtype);

// These convert as the Cast op does, and throw for an opaque type.
double element_as_double(const Tensor& tensor, int64_t index);
int64_t element_as_int(const Tensor& tensor, int64_t index);
void set_element(const Tensor& tensor, int64_t index, double value);
void set_element(const Tensor& tensor, int64_t index, int64_t value);
Tensor scalar_tensor(DType dtype, double value);

// For a real type, the shortest text that `parse_element` reads back exactly, whatever the locale.
std::string format_element(const Tensor& tensor, int64_t index);
void parse_element(const Tensor& tensor, int64_t index, std::string_view text);

std::string format_double(double value);

}  // namespace tenon
