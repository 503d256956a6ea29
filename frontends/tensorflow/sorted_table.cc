// Blocks of entries, then a block whose values locate those, then a footer that locates that.
#include "frontends/tensorflow/sorted_table.h"

#include <protozero/varint.hpp>

#include <cstring>

#include "core/memory_budget.h"
#include "frontends/tensorflow/crc32c.h"
#include "frontends/wire.h"

namespace tenon::tensorflow {
namespace {

constexpr size_t kFooterSize = 48;
constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

[[noreturn]] void damaged(std::string_view problem) {
  fail(StatusCode::kDataLoss, "the file is damaged: ", problem);
}

uint64_t take_number(std::string_view& bytes) {
  const char* next = bytes.data();
  const uint64_t number = protozero::decode_varint(&next, bytes.data() + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return number;
}

std::string_view take(std::string_view& bytes, uint64_t size) {
  if (size > bytes.size()) damaged("a part reaches past its end");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

uint32_t take_word(std::string_view& bytes) {
  uint32_t word = 0;
  std::memcpy(&word, take(bytes, sizeof word).data(), sizeof word);
  return word;
}

class Reader {
 public:
  explicit Reader(std::string_view contents) : contents_(contents) {}

  // Calls `visit(key, value)` for the block whose offset and size are at the start of `place`.
  template <typename Visit>
  void for_each_entry(std::string_view place, const Visit& visit) {
    std::string key;
    for (std::string_view entries = entries_at(place); !entries.empty();) {
      const uint64_t shared = take_number(entries);
      const uint64_t rest = take_number(entries);
      const uint64_t value_size = take_number(entries);
      if (shared > key.size()) damaged("a key shares more than the one before it has");
      key.resize(shared);
      key += take(entries, rest);
      count(shared);
      visit(key, take(entries, value_size));
    }
  }

 private:
  // Keys share their starts and blocks may overlap, so there can be far more than the file's size.
  void count(size_t bytes) {
    check_limit(Limit::kProtobufBytes, bytes_read_ += bytes, "the size of the index in bytes");
    expect_room(1, bytes_read_);
  }

  // A block ends with a list of offsets and their count. Its compression and checksum follow it.
  std::string_view entries_at(std::string_view place) {
    std::string_view rest = contents_;
    take(rest, take_number(place));
    const std::string_view block = take(rest, take_number(place));
    const std::string_view compression = take(rest, 1);
    count(block.size());
    if (masked(crc32c(compression, crc32c(block))) != take_word(rest))
      damaged("a block does not match its checksum");
    if (compression[0] != 0) unimplemented("the index is compressed, which TensorFlow does not do");
    std::string_view end = block.substr(block.size() - std::min(block.size(), sizeof(uint32_t)));
    const uint64_t list_size = (uint64_t{take_word(end)} + 1) * sizeof(uint32_t);
    if (list_size > block.size()) damaged("a block is too short");
    return block.substr(0, block.size() - list_size);
  }

  std::string_view contents_;
  size_t bytes_read_ = 0;
};

}  // namespace

std::map<std::string, std::string> parse_sorted_table(std::string_view contents) {
  if (contents.size() < kFooterSize || !contents.ends_with(kMagic))
    fail(StatusCode::kDataLoss, "the file is cut short, or is not a checkpoint's index");
  std::map<std::string, std::string> table;
  parsing("a checkpoint's index", [&] {
    std::string_view footer = contents.substr(contents.size() - kFooterSize);
    take_number(footer);  // these two locate a block of filters
    take_number(footer);
    Reader reader(contents);
    reader.for_each_entry(footer, [&](const std::string& /*last_key*/, std::string_view place) {
      reader.for_each_entry(place, [&](const std::string& key, std::string_view value) {
        table.emplace(key, value);
      });
    });
  });
  return table;
}

}  // namespace tenon::tensorflow
