#include "frontends/onnx/tensor_proto.h"

#include <map>

#include "absl/strings/numbers.h"
#include "core/host_memory.h"
#include "frontends/mapped_file.h"
#include "frontends/model_folder.h"
#include "frontends/weight_loans.h"
#include "frontends/wire.h"

namespace tenon::onnx {
namespace {

struct Fields {
  std::string name;
  int64_t type = 0;
  Ints dims;
  std::optional<std::string_view> raw;
  Ints integers;
  std::vector<double> reals;
  std::vector<std::string_view> strings;
  bool is_external = false;
  std::map<std::string, std::string> external;
};

Fields read_fields(std::string_view bytes) {
  const ParseMeter meter;  // these last only until the tensor is made
  Fields fields;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        in.append_integers(fields.dims);
        break;
      case 2:
        fields.type = in.integer();
        break;
      case 3:
        unimplemented("a tensor is stored in segments");
      case 4:
        in.append_floats(fields.reals);
        break;
      case 5:   // int32_data
      case 7:   // int64_data
      case 11:  // uint64_data
        in.append_integers(fields.integers);
        break;
      case 6:
        fields.strings.push_back(in.data());
        break;
      case 8:
        fields.name = in.name();
        break;
      case 9:
        fields.raw = in.bytes();
        break;
      case 10:
        in.append_doubles(fields.reals);
        break;
      case 13:
        fields.external.insert(parse_entry(in.bytes()));
        break;
      case 14:
        fields.is_external = in.integer() == 1;
        break;
      default:
        in.skip();
    }
  }
  return fields;
}

Tensor from_raw(DType dtype, const Ints& dims, std::string_view bytes, WeightLoans* loans) {
  if (loans != nullptr) return loans->lend(dtype, dims, bytes);
  return unwrap(Tensor::from_bytes(dtype, dims, as_bytes(bytes)));
}

Tensor read_external(Fields& fields, DType dtype, const std::string& path, WeightLoans* loans) {
  const auto number = [&](const char* key, uint64_t value) {
    const auto found = fields.external.find(key);
    if (found != fields.external.end() && !absl::SimpleAtoi(found->second, &value)) {
      invalid("the ", key, " '", found->second, "' is not a number");
    }
    return value;
  };
  const std::string location = ModelFolder(path).file_at(fields.external["location"]);
  std::optional<MappedFile> file;
  const std::string_view contents =
      loans != nullptr ? loans->map(location) : file.emplace(location).contents();
  const uint64_t offset = number("offset", 0);
  const uint64_t length = number("length", byte_size(dtype, fields.dims));
  refuse_failed_download(contents);
  if (offset > contents.size() || length > contents.size() - offset) {
    refuse_common_mistakes(contents);
    fail(StatusCode::kDataLoss, "the file is cut short: it has ", contents.size(),
         " bytes, and the tensor needs ", length, " from ", offset, " on");
  }
  return from_raw(dtype, fields.dims, contents.substr(offset, length), loans);
}

// The typed fields hold one number for each element, each half of a complex element, or each byte
// of packed elements. Narrow floats come as their bits.
std::string pack_typed(const Fields& fields, DType dtype) {
  std::string bytes;
  const auto append = [&](const auto& value, size_t size) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
  };
  if (dtype == DType::float32 || dtype == DType::complex64) {
    for (const double value : fields.reals) append(static_cast<float>(value), sizeof(float));
  } else if (dtype == DType::float64 || dtype == DType::complex128) {
    for (const double value : fields.reals) append(value, sizeof value);
  } else {
    for (const int64_t value : fields.integers) append(value, (info(dtype).bits + 7) / 8);
  }
  return bytes;
}

Tensor make_tensor(Fields& fields, const std::string& path, WeightLoans* loans) {
  if (fields.type == 0) fail(StatusCode::kDataLoss, "it has no element type");
  const DType dtype = to_dtype(fields.type);
  if (dtype == DType::string) return unwrap(Tensor::from_strings(fields.dims, fields.strings));
  if (fields.is_external) {
    return with_context([&] { return cat("external data '", fields.external["location"], "'"); },
                        [&] { return read_external(fields, dtype, path, loans); });
  }
  if (fields.raw) return from_raw(dtype, fields.dims, *fields.raw, loans);
  return unwrap(Tensor::from_bytes(dtype, fields.dims, as_bytes(pack_typed(fields, dtype))));
}

}  // namespace

NamedTensor parse_tensor(std::string_view bytes, const std::string& path, WeightLoans* loans) {
  Fields fields = read_fields(bytes);
  return {fields.name, with_context([&] { return cat("tensor '", fields.name, "'"); },
                                    [&] { return make_tensor(fields, path, loans); })};
}

DType to_dtype(int64_t onnx_type) {
  for (const DTypeInfo& type : dtypes()) {
    if (type.onnx != 0 && type.onnx == onnx_type) return type.dtype;
  }
  constexpr int64_t kFloat8E8M0 = 24;
  if (onnx_type == kFloat8E8M0) unimplemented("the element type float8e8m0 is not supported");
  unimplemented("ONNX's element type ", onnx_type, " is not supported");
}

}  // namespace tenon::onnx
