// The values of a TensorProto.
#include <cstring>
#include <mutex>

#include "core/host_memory.h"
#include "frontends/mapped_file.h"
#include "frontends/tensorflow/flat_tensors.h"
#include "frontends/tensorflow/proto.h"
#include "frontends/wire.h"

namespace tenon::tensorflow {
namespace {

struct Fields {
  int64_t type = 0;
  PartialShape shape{Ints()};
  std::string_view content;
  std::string_view bytes_of_floats;
  Ints integers;
  Reals reals;
  std::vector<std::string_view> strings;
};

Fields read_fields(std::string_view bytes) {
  Fields fields;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        fields.type = in.integer();
        break;
      case 2:
        fields.shape = parse_shape(in.bytes());
        break;
      case 4:
        fields.content = in.bytes();
        break;
      case 5:  // float_val
      case 9:  // scomplex_val
        in.append_floats(fields.reals);
        break;
      case 6:   // double_val
      case 12:  // dcomplex_val
        in.append_doubles(fields.reals);
        break;
      case 7:   // int_val
      case 10:  // int64_val
      case 11:  // bool_val
      case 13:  // half_val, as bits
      case 16:  // uint32_val
      case 17:  // uint64_val
        in.append_integers(fields.integers);
        break;
      case 8:
        fields.strings.push_back(in.data());
        break;
      case 18:
        fields.bytes_of_floats = in.bytes();
        break;
      default:
        in.skip();
    }
  }
  return fields;
}

std::string pack_typed(const Fields& fields, DType dtype) {
  std::string bytes(fields.bytes_of_floats);
  const auto append = [&](const auto& value, size_t size) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
  };
  if (real_dtype(dtype) == DType::float32) {
    for (const double value : fields.reals) append(static_cast<float>(value), sizeof(float));
  } else if (real_dtype(dtype) == DType::float64) {
    for (const double value : fields.reals) append(value, sizeof value);
  } else {
    for (const int64_t value : fields.integers) append(value, info(dtype).size());
  }
  return bytes;
}

// The last value repeats to fill the shape, no values are zeros, and any excess is dropped.
Tensor from_typed(Fields& fields, DType dtype, const Ints& shape) {
  const int64_t count = element_count(shape);
  const size_t size = dtype == DType::string ? sizeof(std::string_view) : info(dtype).size();
  // A few bytes can declare a tensor of any size, though no message could hold it written out.
  const auto expect_to_fit = [&](size_t size_of_each) {
    expect_room(count, size_of_each);
    check_limit(Limit::kProtobufBytes, count * size_of_each, "the size of a constant in bytes");
  };
  expect_to_fit(size);
  if (dtype == DType::string) {
    const std::string_view last = fields.strings.empty() ? "" : fields.strings.back();
    expect_to_fit(size + last.size());
    fields.strings.resize(count, last);
    return unwrap(Tensor::from_strings(shape, fields.strings));
  }
  std::string values = pack_typed(fields, dtype);
  values.resize(std::max(values.size() / size, size_t{1}) * size);
  Tensor tensor = unwrap(Tensor::allocate(dtype, shape));
  auto* const data = static_cast<char*>(tensor.data());
  for (size_t at = 0; at < tensor.byte_size(); at += size)
    std::memcpy(data + at, &values[std::min(at, values.size() - size)], size);
  return tensor;
}

}  // namespace

Tensor parse_tensor(std::string_view bytes) {
  return parsing("a TensorProto", [&] {
    Fields fields = read_fields(bytes);
    const DType dtype = base_dtype(to_dtype(fields.type));
    expect_stored_dtype(dtype);
    if (!fields.shape.dims) invalid("a tensor has no known rank");
    const Ints& shape = *fields.shape.dims;
    if (fields.content.empty()) return from_typed(fields, dtype, shape);
    if (dtype != DType::string)
      return unwrap(Tensor::from_bytes(dtype, shape, as_bytes(fields.content)));
    const std::vector<uint64_t> lengths = take_lengths(fields.content, element_count(shape));
    return split_strings(shape, lengths, fields.content);
  });
}

struct TensorProto::State {
  std::string_view bytes;
  std::mutex mutex;
  Tensor tensor;
};

TensorProto::TensorProto(std::string_view bytes) : state_(std::make_shared<State>()) {
  state_->bytes = bytes;
}

TensorProto::TensorProto(Tensor tensor) : state_(std::make_shared<State>()) {
  state_->tensor = std::move(tensor);
}

const Tensor& TensorProto::get() const {
  const std::lock_guard lock(state_->mutex);
  if (!state_->tensor) state_->tensor = parse_tensor(state_->bytes);
  return state_->tensor;
}

}  // namespace tenon::tensorflow
