// Single elements of dense tensors, whatever their type: for literals, printing and comparing.
// These throw for a type that has no arithmetic.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tenon/tensor.h"

namespace tenon {

double element_as_double(const Tensor& tensor, int64_t index);
int64_t element_as_int(const Tensor& tensor, int64_t index);

// Converts as the Cast op does.
void set_element(const Tensor& tensor, int64_t index, double value);
void set_element(const Tensor& tensor, int64_t index, int64_t value);

Tensor scalar_tensor(DType dtype, double value);

// The shortest text that `parse_element` reads back exactly, whatever the locale.
std::string format_element(const Tensor& tensor, int64_t index);
void parse_element(const Tensor& tensor, int64_t index, std::string_view text);

std::string format_double(double value);

bool has_arithmetic(DType dtype);

}  // namespace tenon
