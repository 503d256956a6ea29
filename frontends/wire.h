// Checked reading of Protocol Buffers' wire format.
#pragma once

#include <protozero/pbf_reader.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/limits.h"
#include "frontends/parse_meter.h"

namespace tenon {

// protozero only asserts that a field has the wire type that its reader expects. These throw.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  // Moves to the next field, which must then be read or skipped. False at the end.
  bool next() { return reader_.next(); }
  uint32_t field() const { return reader_.tag(); }
  void skip() { reader_.skip(); }

  int64_t integer() { return expect(Wire::varint).get_int64(); }
  float real() { return expect(Wire::fixed32).get_float(); }
  uint32_t fixed32() { return expect(Wire::fixed32).get_fixed32(); }
  // A message, for the caller to parse.
  std::string_view bytes() { return counted(kSizeOfMessage); }
  // Bytes that the caller keeps as a view.
  std::string_view data() { return counted(sizeof(std::string_view)); }
  std::string text() { return copy_of(data()); }
  std::string name() {
    const std::string_view value = data();
    check_limit(Limit::kNameBytes, value.size(), "the length of a name");
    return copy_of(value);
  }

  // Repeated numbers come packed or one to a field.
  void append_integers(std::vector<int64_t>& values) {
    if (reader_.wire_type() != Wire::length_delimited) return append(values, integer());
    for (const int64_t value : reader_.get_packed_int64()) append(values, value);
  }
  void append_floats(std::vector<double>& values) {
    if (reader_.wire_type() != Wire::length_delimited) return append<double>(values, real());
    for (const float value : reader_.get_packed_float()) append<double>(values, value);
  }
  void append_doubles(std::vector<double>& values) {
    if (reader_.wire_type() != Wire::length_delimited)
      return append(values, expect(Wire::fixed64).get_double());
    for (const double value : reader_.get_packed_double()) append(values, value);
  }

 private:
  using Wire = protozero::pbf_wire_type;

  // About that of the largest struct that is made for one.
  static constexpr size_t kSizeOfMessage = 256;

  std::string_view counted(size_t size) {
    ParseMeter::count(size);
    const protozero::data_view view = expect(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  static std::string copy_of(std::string_view text) {
    ParseMeter::count(sizeof(std::string) + text.size());
    return std::string(text);
  }

  template <typename T>
  static void append(std::vector<T>& values, T value) {
    ParseMeter::count(sizeof value);
    values.push_back(value);
  }

  protozero::pbf_reader& expect(Wire wire) {
    if (reader_.wire_type() != wire) throw protozero::unknown_pbf_wire_type_exception();
    return reader_;
  }

  protozero::pbf_reader reader_;
};

// For messages of which little is wanted: the values of one field that holds strings or messages.
inline std::vector<std::string_view> all_bytes(std::string_view message, uint32_t field) {
  std::vector<std::string_view> values;
  for (Message in(message); in.next();) {
    if (in.field() == field) {
      values.push_back(in.bytes());
    } else {
      in.skip();
    }
  }
  return values;
}

// The value of a field that is not repeated; empty or 0 if it is absent.
inline std::string_view find_bytes(std::string_view message, uint32_t field) {
  const std::vector<std::string_view> values = all_bytes(message, field);
  return values.empty() ? std::string_view() : values.back();
}
inline int64_t find_integer(std::string_view message, uint32_t field) {
  for (Message in(message); in.next(); in.skip()) {
    if (in.field() == field) return in.integer();
  }
  return 0;
}

// Runs a parser of `what`, and explains a fault in the wire format.
template <typename Parser>
auto parsing(const char* what, const Parser& parser) {
  try {
    const ParseMeter meter;
    return parser();
  } catch (const protozero::end_of_buffer_exception&) {
    fail(StatusCode::kDataLoss, "the file is cut short, or is not ", what);
  } catch (const protozero::exception&) {
    fail(StatusCode::kDataLoss, "the file is damaged, or is not ", what);
  }
}

// An entry of a map from strings to strings or messages. The value is a view of `bytes`.
inline std::pair<std::string, std::string_view> parse_entry(std::string_view bytes) {
  std::pair<std::string, std::string_view> entry;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        entry.first = in.text();
        break;
      case 2:
        entry.second = in.bytes();
        break;
      default:
        in.skip();
    }
  }
  return entry;
}

}  // namespace tenon
