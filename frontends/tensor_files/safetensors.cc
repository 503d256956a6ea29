// .safetensors: the length of a JSON header, the header, and the data of all tensors.
#include <nlohmann/json.hpp>

#include <cstring>
#include <map>

#include "core/error.h"
#include "core/limits.h"
#include "core/memory_budget.h"
#include "frontends/mapped_file.h"
#include "frontends/tensor_files/formats.h"

namespace tenon {
namespace {

DType dtype_named(const std::string& name) {
  using enum DType;
  const std::map<std::string, DType> types = {
      {"F64", float64}, {"F32", float32},   {"F16", float16},         {"BF16", bfloat16},
      {"I64", int64},   {"I32", int32},     {"I16", int16},           {"I8", int8},
      {"U64", uint64},  {"U32", uint32},    {"U16", uint16},          {"U8", uint8},
      {"BOOL", bool_},  {"C64", complex64}, {"F8_E5M2", float8_e5m2}, {"F8_E4M3", float8_e4m3fn}};
  const auto found = types.find(name);
  if (found == types.end()) unimplemented("the type '", name, "' is not supported");
  return found->second;
}

Tensor parse_entry(const nlohmann::json& entry, std::string_view data) {
  // `get` would cast any float to an integer.
  for (const char* key : {"data_offsets", "shape"}) {
    for (const nlohmann::json& number : entry.at(key)) {
      if (number.is_number_float())
        fail(StatusCode::kDataLoss, "the header is damaged: '", key, "' must hold integers");
    }
  }
  const auto begin = entry.at("data_offsets").at(0).get<uint64_t>();
  const auto end = entry.at("data_offsets").at(1).get<uint64_t>();
  if (begin > end || end > data.size()) fail(StatusCode::kDataLoss, "the file is cut short");
  return unwrap(Tensor::from_bytes(dtype_named(entry.at("dtype").get<std::string>()),
                                   entry.at("shape").get<Ints>(),
                                   as_bytes(data.substr(begin, end - begin))));
}

}  // namespace

// No header is 4 GiB long, so the upper half of its length is zero.
bool is_safetensors(std::string_view contents) {
  return contents.size() > sizeof(uint64_t) &&
         contents.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

NamedTensors parse_safetensors(std::string_view contents) {
  uint64_t length = 0;
  std::memcpy(&length, contents.data(), sizeof length);
  contents.remove_prefix(sizeof length);
  if (length > contents.size()) fail(StatusCode::kDataLoss, "the file is cut short");
  check_limit(Limit::kSafetensorsHeaderBytes, length, "the length of the header");
  constexpr size_t kMostForOneCharacter = 96;  // a "[" opens a list
  expect_room(length, kMostForOneCharacter);
  try {
    NamedTensors tensors;
    const auto header = nlohmann::json::parse(contents.substr(0, length));
    for (const auto& item : header.items()) {
      if (item.key() == "__metadata__") continue;
      tensors[item.key()] =
          with_context([&] { return cat("tensor '", item.key(), "'"); },
                       [&] { return parse_entry(item.value(), contents.substr(length)); });
    }
    return tensors;
  } catch (const nlohmann::json::exception& error) {
    fail(StatusCode::kDataLoss, "the header is damaged: ", error.what());
  }
}

}  // namespace tenon
