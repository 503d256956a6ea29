#include "tests/fuzz/mutate.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

namespace tenon::fuzz {
namespace {

using Wire = protozero::pbf_wire_type;

struct Field {
  uint32_t tag;
  Wire wire;
  uint64_t number = 0;
  std::string bytes;
};
using Fields = std::vector<Field>;

// Empty unless it is a message.
Fields split(std::string_view message) {
  Fields fields;
  try {
    for (protozero::pbf_reader in(message.data(), message.size()); in.next();) {
      Field& field = fields.emplace_back(Field{in.tag(), in.wire_type()});
      if (field.wire == Wire::varint) field.number = in.get_uint64();
      if (field.wire == Wire::fixed32) field.number = in.get_fixed32();
      if (field.wire == Wire::fixed64) field.number = in.get_fixed64();
      if (field.wire == Wire::length_delimited) field.bytes = in.get_string();
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

std::string joined(const Fields& fields) {
  std::string message;
  protozero::pbf_writer out(message);
  for (const auto& [tag, wire, number, bytes] : fields) {
    if (wire == Wire::varint) out.add_uint64(tag, number);
    if (wire == Wire::fixed32) out.add_fixed32(tag, static_cast<uint32_t>(number));
    if (wire == Wire::fixed64) out.add_fixed64(tag, number);
    if (wire == Wire::length_delimited) out.add_bytes(tag, bytes);
  }
  return message;
}

bool one_in(unsigned count, Random& random) { return random() % count == 0; }

// Half of the time a long field is the likelier, since it has more inside.
size_t pick(const Fields& fields, Random& random) {
  if (one_in(2, random)) return random() % fields.size();
  std::vector<size_t> weights;
  for (const Field& field : fields) weights.push_back(field.bytes.size() + 1);
  return std::discrete_distribution<size_t>(weights.begin(), weights.end())(random);
}

uint64_t other_number(uint64_t number, Random& random) {
  constexpr std::array<int64_t, 8> kEdges = {INT64_MIN, INT32_MIN,        255,      1 << 16,
                                             INT32_MAX, int64_t{1} << 32, 1L << 40, INT64_MAX};
  if (one_in(4, random)) return kEdges[random() % kEdges.size()];
  if (one_in(4, random)) return number + random() % 3 - 1;
  return one_in(4, random) ? random() % 36 : random() % 9 - 3;
}

// Sizes and axes are mostly arrays of int32 or int64.
std::string with_other_word(std::string bytes, Random& random) {
  const size_t width = bytes.size() % 8 == 0 && one_in(2, random) ? 8 : 4;
  const uint64_t word = other_number(0, random);
  return bytes.replace(random() % (bytes.size() / width) * width, width,
                       reinterpret_cast<const char*>(&word), width);
}

std::string mutated_leaf(const std::string& bytes, Random& random) {
  if (!bytes.empty() && bytes.size() % 4 == 0 && one_in(2, random))
    return with_other_word(bytes, random);
  return mutated_bytes(bytes, bytes.size() + 16);
}

}  // namespace

std::string mutated_bytes(std::string_view bytes, size_t most) {
  std::string buffer(bytes);
  buffer.resize(most);
  buffer.resize(LLVMFuzzerMutate(buffer.data(), bytes.size(), most));
  return buffer;
}

std::string mutated_message(std::string_view message, Random& random) {
  Fields fields = split(message);
  if (fields.empty()) return mutated_leaf(std::string(message), random);
  const auto chosen = fields.begin() + static_cast<ptrdiff_t>(pick(fields, random));
  const Field other = fields[random() % fields.size()];
  if (one_in(20, random)) {
    fields.erase(chosen);
  } else if (one_in(20, random)) {
    fields.insert(chosen, other);
  } else if (other.tag == chosen->tag && one_in(20, random)) {
    *chosen = other;
  } else if (one_in(50, random)) {
    chosen->tag = 1 + random() % 25;
  } else if (chosen->wire == Wire::length_delimited) {
    chosen->bytes = mutated_message(chosen->bytes, random);
  } else {
    chosen->number = other_number(chosen->number, random);
  }
  return joined(fields);
}

std::string crossed_messages(std::string_view message, std::string_view donor, Random& random) {
  Fields fields = split(message);
  const Fields gifts = split(donor);
  if (fields.empty() || gifts.empty()) return std::string(donor);
  const Field& gift = gifts[pick(gifts, random)];
  std::vector<Field*> alike;
  for (Field& field : fields) {
    if (field.tag == gift.tag && field.wire == gift.wire) alike.push_back(&field);
  }
  if (alike.empty() || one_in(6, random)) {
    fields.push_back(gift);
  } else {
    Field& field = *alike[random() % alike.size()];
    field.number = gift.number;
    field.bytes =
        one_in(4, random) ? gift.bytes : crossed_messages(field.bytes, gift.bytes, random);
  }
  return joined(fields);
}

}  // namespace tenon::fuzz
