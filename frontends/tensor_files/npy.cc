// NumPy's .npy: a magic string, a version, the length of a header that is a Python dict, the data.
#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/error.h"
#include "core/host_memory.h"
#include "core/limits.h"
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
  if (code == "|O")
    unimplemented(
        "arrays of Python objects are pickles, and are not read; save strings with astype(str) or "
        "astype(bytes)");
  unimplemented("arrays of NumPy's type '", code, "' are not supported");
}

Ints fortran_strides(const Ints& shape) {
  Ints strides = dense_strides(Ints(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  return strides;
}

void swap_bytes(const Tensor& tensor) {
  const DTypeInfo& type = info(tensor.dtype());
  const int width = type.bits / (type.kind == DTypeClass::kComplex ? 16 : 8);
  auto* bytes = static_cast<char*>(tensor.data());
  for (size_t i = 0; i < tensor.byte_size(); i += width) std::reverse(bytes + i, bytes + i + width);
}

void append_utf8(uint32_t code, std::string& text) {
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    invalid("the array holds ", code, ", which is not the number of a character");
  const int more = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | code >> 6 * more);
  for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

// A field of bytes or of UTF-32, without the zeros that fill it.
std::string string_in(std::string_view field, bool is_unicode, bool is_big_endian) {
  std::string text(is_unicode ? "" : field);
  for (size_t i = 0; is_unicode && i < field.size(); i += sizeof(uint32_t)) {
    uint32_t code = 0;
    std::memcpy(&code, field.data() + i, sizeof code);
    append_utf8(is_big_endian ? __builtin_bswap32(code) : code, text);
  }
  text.resize(text.find_last_not_of('\0') + 1);
  return text;
}

// `code` is such as "|S5" or "<U5".
Tensor parse_strings(std::string_view code, const Ints& shape, bool is_fortran,
                     std::string_view contents) {
  const bool is_unicode = code[1] == 'U';
  uint32_t length = 0;
  if (!absl::SimpleAtoi(std::string(code.substr(2)), &length)) damaged("has a bad type");
  const size_t width = length * (is_unicode ? sizeof(uint32_t) : 1);
  if (width == 0) return unwrap(Tensor::allocate(DType::string, shape));
  const size_t count = element_count(shape);
  if (contents.size() / width < count) damaged("is cut short");
  const Ints strides = is_fortran ? fortran_strides(shape) : dense_strides(shape);
  expect_room(count, sizeof(std::string) + width);
  std::vector<std::string> texts;
  for (size_t i = 0; i < count; ++i) {
    size_t position = 0;
    for (size_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis])
      position += rest % shape[axis] * strides[axis];
    texts.push_back(
        string_in(contents.substr(position * width, width), is_unicode, code[0] == '>'));
  }
  return unwrap(Tensor::from_values(shape, texts));
}

// All before the data.
std::string format_header(const std::string& code, const Ints& shape) {
  std::string header = cat("{'descr': '", code, "', 'fortran_order': False, 'shape': (",
                           join(shape), shape.size() == 1 ? "," : "", "), }");
  const size_t used = kLengthOffset + sizeof(uint16_t) + header.size();
  header.append(kHeaderAlignment - 1 - used % kHeaderAlignment, ' ').push_back('\n');

  std::string file(kMagic);
  file +=
      {'\1', '\0', static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  return file + header;
}

// As bytes, since they need not be UTF-8.
std::string format_strings(const Tensor& tensor) {
  const std::vector<std::string_view> texts = tensor.strings();
  size_t width = 1;
  for (const std::string_view text : texts) {
    if (text.ends_with('\0')) unimplemented("NumPy's arrays cannot hold a string that ends in NUL");
    width = std::max(width, text.size());
  }
  std::string file = format_header(cat("|S", width), tensor.shape());
  for (const std::string_view text : texts) file.append(text).append(width - text.size(), '\0');
  return file;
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
  check_limit(Limit::kNpyHeaderBytes, length, "the length of the .npy header");
  const std::string_view header = contents.substr(0, length);
  contents.remove_prefix(length);

  const std::string_view descr = value_of(header, "descr");
  if (descr.starts_with('[')) unimplemented("structured arrays are not supported");
  const std::string_view code = descr.substr(1, descr.find(descr[0], 1) - 1);
  const Ints shape = parse_shape(value_of(header, "shape"));
  const bool is_fortran = value_of(header, "fortran_order").starts_with("True");
  if (code.size() > 1 && (code[1] == 'S' || code[1] == 'U'))
    return parse_strings(code, shape, is_fortran, contents);
  const DType dtype = dtype_of_code(code);
  if (contents.size() < byte_size(dtype, shape)) damaged("is cut short");
  Tensor tensor = unwrap(
      Tensor::from_bytes(dtype, shape, as_bytes(contents.substr(0, byte_size(dtype, shape)))));
  if (code.starts_with('>')) swap_bytes(tensor);
  if (!is_fortran) return tensor;

  const Tensor view = unwrap(Tensor::borrow(
      dtype, shape, tensor.data(), std::make_shared<Tensor>(tensor), fortran_strides(shape)));
  return unwrap(view.dense());
}

std::string format_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::string) return format_strings(tensor);
  const DTypeInfo& type = info(tensor.dtype());
  if (type.numpy.empty()) unimplemented("NumPy has no type for ", type.name);
  const Tensor dense = unwrap(unwrap(tensor.to_host()).dense());
  return format_header(cat(type.bits == 8 ? "|" : "<", type.numpy), tensor.shape())
      .append(static_cast<const char*>(dense.data()), dense.byte_size());
}

}  // namespace tenon
