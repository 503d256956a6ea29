// NumPy's .npy: a magic string, a version, the length of a header that is a Python dict, the data.
#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/error.h"
#include "core/host_memory.h"
#include "frontends/mapped_file.h"
#include "frontends/tensor_files/formats.h"

namespace tenon {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;
constexpr size_t kHeaderAlignment = 64;

[[noreturn]] void damaged(std::string_view problem) {
  fail(StatusCode::kDataLoss, "the .npy data ", problem);
}

// The header from the start of the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(' ', header.find(':', header.find(key)) + 1);
  if (header.find(key) == std::string_view::npos || start == std::string_view::npos) {
    damaged(cat("has no '", key, "' in its header"));
  }
  return header.substr(start);
}

Ints parse_shape(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) damaged("has a bad shape");
  Ints shape;
  // Python 2 wrote an L after long integers.
  for (const absl::string_view dim : absl::StrSplit(std::string(value.substr(1, end - 1)),
                                                    absl::ByAnyChar(", L"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(dim, &shape.emplace_back())) damaged("has a bad shape");
  }
  return shape;
}

// `code` is such as "<f4".
DType dtype_of_code(std::string_view code) {
  for (const DTypeInfo& type : dtypes()) {
    if (code.size() > 1 && type.numpy == code.substr(1)) return type.dtype;
  }
  unimplemented("arrays of NumPy's type '", code, "' are not supported");
}

void swap_bytes(const Tensor& tensor) {
  const DTypeInfo& type = info(tensor.dtype());
  const int width = type.bits / (type.kind == DTypeClass::kComplex ? 16 : 8);
  auto* bytes = static_cast<char*>(tensor.data());
  for (size_t i = 0; i < tensor.byte_size(); i += width) std::reverse(bytes + i, bytes + i + width);
}

}  // namespace

bool is_npy(std::string_view contents) { return contents.starts_with(kMagic); }

Tensor parse_npy(std::string_view contents) {
  if (!is_npy(contents)) invalid("not a .npy array");
  if (contents.size() < kLengthOffset + sizeof(uint32_t)) damaged("is cut short");
  const int version = static_cast<uint8_t>(contents[kMagic.size()]);
  if (version < 1 || version > 3) unimplemented(".npy version ", version, " is not supported");
  const size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t length = 0;
  std::memcpy(&length, contents.data() + kLengthOffset, length_size);
  contents.remove_prefix(kLengthOffset + length_size);
  if (length > contents.size()) damaged("is cut short");
  const std::string_view header = contents.substr(0, length);
  contents.remove_prefix(length);

  const std::string_view descr = value_of(header, "descr");
  if (descr.starts_with('[')) unimplemented("structured arrays are not supported");
  const std::string_view code = descr.substr(1, descr.find(descr[0], 1) - 1);
  const DType dtype = dtype_of_code(code);
  const Ints shape = parse_shape(value_of(header, "shape"));
  if (contents.size() < byte_size(dtype, shape)) damaged("is cut short");
  Tensor tensor = unwrap(
      Tensor::from_bytes(dtype, shape, as_bytes(contents.substr(0, byte_size(dtype, shape)))));
  if (code.starts_with('>')) swap_bytes(tensor);
  if (!value_of(header, "fortran_order").starts_with("True")) return tensor;

  Ints strides = dense_strides(Ints(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  const Tensor view = unwrap(
      Tensor::borrow(dtype, shape, tensor.data(), std::make_shared<Tensor>(tensor), strides));
  return unwrap(view.dense());
}

std::string format_npy(const Tensor& tensor) {
  const DTypeInfo& type = info(tensor.dtype());
  if (type.numpy.empty()) unimplemented("NumPy has no type for ", type.name);
  std::string header = cat("{'descr': '", type.bits == 8 ? "|" : "<", type.numpy,
                           "', 'fortran_order': False, 'shape': (", join(tensor.shape()),
                           tensor.rank() == 1 ? "," : "", "), }");
  const size_t used = kLengthOffset + sizeof(uint16_t) + header.size();
  header.append(kHeaderAlignment - 1 - used % kHeaderAlignment, ' ').push_back('\n');

  std::string file(kMagic);
  file +=
      {'\1', '\0', static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  const Tensor dense = unwrap(unwrap(tensor.to_host()).dense());
  return file.append(static_cast<const char*>(dense.data()), dense.byte_size());
}

}  // namespace tenon
