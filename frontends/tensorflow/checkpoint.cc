#include "frontends/tensorflow/checkpoint.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/tensor_parts.h"
#include "frontends/mapped_file.h"
#include "frontends/tensorflow/crc32c.h"
#include "frontends/tensorflow/flat_tensors.h"
#include "frontends/tensorflow/proto.h"
#include "frontends/tensorflow/sorted_table.h"
#include "frontends/wire.h"

namespace tenon::tensorflow {
namespace {

constexpr int64_t kMaxShards = 99999;
constexpr int64_t kWholeAxis = -1;

// Some of the elements of a tensor, by the start and the length along each axis.
using Box = std::vector<std::pair<int64_t, int64_t>>;

template <typename... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  fail(StatusCode::kDataLoss, parts...);
}

std::map<std::string, std::string> read_index(const std::string& path) {
  const MappedFile mapped(path);
  refuse_common_mistakes(mapped.contents());
  return parse_sorted_table(mapped.contents());
}

// Into the tensor's own memory: a mapping would count towards the process's while it lasted.
void read_at(std::FILE* file, int64_t offset, char* data, int64_t size) {
  for (int64_t done = 0; done < size;) {
    const ssize_t count = pread(fileno(file), data + done, size - done, offset + done);
    if (count <= 0) damaged("its data cannot be read");
    done += count;
  }
}

// Raw data may look like anything, so this is only for a shard that has proved wrong.
void refuse_mistaken_shard(std::FILE* file, const std::string& name) {
  std::string start(4096, '\0');
  start.resize(std::max<ssize_t>(pread(fileno(file), start.data(), start.size(), 0), 0));
  with_context([&] { return name; }, [&] { refuse_common_mistakes(start); });
}

void expect_checksum(uint32_t crc, uint32_t stored) {
  if (masked(crc) != stored) damaged("its data does not match its checksum");
}

// The lengths, their own checksum, and the text. Both checksums take a length as 32 bits.
Tensor decode_strings(std::string_view bytes, const Ints& shape, uint32_t stored) {
  const std::vector<uint64_t> lengths = take_lengths(bytes, element_count(shape));
  if (bytes.size() < sizeof(uint32_t)) damaged("its data is cut short");
  uint32_t crc = 0;
  for (const uint64_t& length : lengths)
    crc = crc32c({reinterpret_cast<const char*>(&length), sizeof(uint32_t)}, crc);
  expect_checksum(crc32c(bytes, crc), stored);
  return split_strings(shape, lengths, bytes.substr(sizeof(uint32_t)));
}

// The key of a stored part, in a code whose bytes sort as its values do.
std::string key_of_part(const std::string& name, const Box& box) {
  std::string key(1, '\0');
  for (const char byte : name) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1', '\1', static_cast<char>(box.size())};
  // n bytes hold 7n - 1 bits and a sign, after n bits that are the opposite of the sign.
  const auto append = [&](int64_t number) {
    const auto bits = static_cast<uint64_t>(number);
    const int size = static_cast<int>(std::bit_width(number < 0 ? ~bits : bits)) / 7 + 1;
    const uint64_t code = bits ^ (((uint64_t{1} << size) - 1) << (7 * size));
    for (int i = size; i-- > 0;) key += static_cast<char>(code >> (8 * i));
  };
  for (const auto& [start, length] : box) {
    append(start);
    append(length);
  }
  return key;
}

Box parse_box(std::string_view bytes) {
  Box box;
  for (const std::string_view extent : all_bytes(bytes, 1)) {
    int64_t length = kWholeAxis;
    for (Message in(extent); in.next();) {
      const uint32_t field = in.field();
      const int64_t value = in.integer();
      if (field == 2) length = value;
    }
    box.emplace_back(find_integer(extent, 1), length);
  }
  return box;
}

// With a length for each axis.
Box within(Box box, const Ints& shape) {
  bool fits = box.size() == shape.size();
  for (size_t axis = 0; fits && axis < box.size(); ++axis) {
    auto& [start, length] = box[axis];
    if (length == kWholeAxis) length = shape[axis];
    fits = start >= 0 && length >= 0 && start <= shape[axis] - length;
  }
  if (!fits) invalid("a part lies outside the stored shape, [", join(shape), "]");
  return box;
}

Box parse_part(const std::string& text, const Ints& shape) {
  if (text.empty()) return Box(shape.size(), {0, kWholeAxis});
  const size_t space = text.rfind(' ');
  std::string expected;
  for (const int64_t size : shape) expected += cat(size, " ");
  if (text.substr(0, space + 1) != expected)
    invalid("the part '", text, "' is not one of the stored shape, [", join(shape), "]");
  Box box;
  const Strings ranges = absl::StrSplit(text.substr(space + 1), ':');
  for (const std::string& range : ranges) {
    auto& [start, length] = box.emplace_back(0, kWholeAxis);
    const std::pair<std::string, std::string> numbers = absl::StrSplit(range, ',');
    if (range != "-" &&
        !(absl::SimpleAtoi(numbers.first, &start) && absl::SimpleAtoi(numbers.second, &length)))
      invalid("'", text, "' is not a part of a tensor");
  }
  return box;
}

Ints lengths_of(const Box& box) {
  Ints lengths;
  for (const auto& [start, length] : box) lengths.push_back(length);
  return lengths;
}

Box common(Box a, const Box& b) {
  for (size_t axis = 0; axis < a.size(); ++axis) {
    const int64_t end = std::min(a[axis].first + a[axis].second, b[axis].first + b[axis].second);
    a[axis].first = std::max(a[axis].first, b[axis].first);
    a[axis].second = std::max<int64_t>(end - a[axis].first, 0);
  }
  return a;
}

// The elements of `inner` in a tensor that holds those of `outer`.
Tensor view(const Tensor& tensor, const Box& outer, const Box& inner) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < outer.size(); ++axis)
    offset += (inner[axis].first - outer[axis].first) * tensor.strides()[axis];
  char* const first = static_cast<char*>(tensor.data()) + offset * info(tensor.dtype()).size();
  return unwrap(
      Tensor::borrow(tensor.dtype(), lengths_of(inner), first, nullptr, tensor.strides()));
}

}  // namespace

struct Checkpoint::Entry {
  DType dtype = DType::invalid;
  Ints shape;
  int64_t shard = 0;
  int64_t offset = 0;
  int64_t size = 0;
  uint32_t checksum = 0;
  std::vector<Box> parts;  // if it is stored in some, each under a key of its own
};

Checkpoint::Checkpoint(const std::string& prefix) {
  const std::string base = std::filesystem::path(prefix).filename();
  const auto open = [&] {
    index_ = read_index(prefix + ".index");
    if (!index_.contains("")) damaged("it has no header");
    if (find_integer(index_[""], 2) != 0) unimplemented("the checkpoint is big-endian");
    const int64_t count = find_integer(index_[""], 1);
    if (count > kMaxShards) damaged("it has ", count, " shards");
    for (int64_t i = 0; i < count; ++i) {
      const std::string suffix =
          cat(".data-", absl::Dec(i, absl::kZeroPad5), "-of-", absl::Dec(count, absl::kZeroPad5));
      std::error_code error;
      const bool exists = std::filesystem::is_regular_file(prefix + suffix, error);
      shards_.push_back(
          {base + suffix,
           {exists ? std::fopen((prefix + suffix).c_str(), "rbe") : nullptr, std::fclose}});
    }
  };
  with_context([&] { return base + ".index"; }, [&] { parsing("a checkpoint's index", open); });
}

Checkpoint::Entry Checkpoint::entry(const std::string& key) const {
  const auto found = index_.find(key);
  if (found == index_.end()) fail(StatusCode::kNotFound, "the checkpoint does not have it");
  const std::string& bytes = found->second;
  Entry entry{.dtype = base_dtype(to_dtype(find_integer(bytes, 1))),
              .shape = parse_shape(find_bytes(bytes, 2)).dims.value_or(Ints()),
              .shard = find_integer(bytes, 3),
              .offset = find_integer(bytes, 4),
              .size = find_integer(bytes, 5)};
  expect_stored_dtype(entry.dtype);
  element_count(entry.shape);
  for (Message in(bytes); in.next();) {
    if (in.field() == 6) {
      entry.checksum = in.fixed32();
    } else if (in.field() == 7) {
      entry.parts.push_back(parse_box(in.bytes()));
    } else {
      in.skip();
    }
  }
  return entry;
}

const Checkpoint::Shard& Checkpoint::shard_of(const Entry& entry) const {
  if (entry.shard < 0 || entry.shard >= std::ssize(shards_)) damaged("it is in no shard");
  const Shard& shard = shards_[entry.shard];
  struct stat facts {};
  if (!shard.file || fstat(fileno(shard.file.get()), &facts) != 0)
    fail(StatusCode::kNotFound, shard.name, " is missing, or cannot be read");
  if (entry.offset < 0 || entry.size < 0 || entry.size > facts.st_size - entry.offset) {
    refuse_mistaken_shard(shard.file.get(), shard.name);
    damaged(shard.name, " is cut short: it has ", facts.st_size, " bytes, and the tensor needs ",
            entry.size, " from ", entry.offset, " on");
  }
  return shard;
}

Tensor Checkpoint::read_whole(const Entry& entry) const {
  const Shard& shard = shard_of(entry);
  std::FILE* const file = shard.file.get();
  if (entry.dtype == DType::string) {
    std::string bytes(entry.size, '\0');
    read_at(file, entry.offset, bytes.data(), entry.size);
    return decode_strings(bytes, entry.shape, entry.checksum);
  }
  if (byte_size(entry.dtype, entry.shape) != static_cast<size_t>(entry.size))
    damaged("its ", entry.size, " bytes do not fill its shape, [", join(entry.shape), "]");
  Tensor tensor = unwrap(Tensor::allocate(entry.dtype, entry.shape));
  auto* const data = static_cast<char*>(tensor.data());
  read_at(file, entry.offset, data, entry.size);
  const uint32_t crc = crc32c({data, tensor.byte_size()});
  if (masked(crc) != entry.checksum) refuse_mistaken_shard(file, shard.name);
  expect_checksum(crc, entry.checksum);
  return tensor;
}

Tensor Checkpoint::read(const std::string& key, const std::string& part) const {
  const auto assemble = [&] {
    const Entry whole = entry(key);
    if (whole.parts.empty() && part.empty()) return read_whole(whole);
    const Box wanted = within(parse_part(part, whole.shape), whole.shape);
    Tensor result = unwrap(Tensor::allocate(whole.dtype, lengths_of(wanted)));
    int64_t filled = 0;
    for (const Box& stored :
         whole.parts.empty() ? std::vector<Box>{parse_part("", whole.shape)} : whole.parts) {
      const Box box = within(stored, whole.shape);
      const Box shared = common(box, wanted);
      if (element_count(lengths_of(shared)) == 0) continue;
      Tensor piece = read_whole(whole.parts.empty() ? whole : entry(key_of_part(key, stored)));
      if (piece.dtype() != whole.dtype || piece.shape() != lengths_of(box))
        damaged("a part has the type ", type_string(piece));
      if (box == wanted) return piece;
      // Parts that overlap could add up to the whole, and yet leave a gap.
      if (filled == 0 && result.dtype() != DType::string)
        std::memset(result.data(), 0, result.byte_size());
      copy_elements(view(piece, box, shared), view(result, wanted, shared));
      filled += element_count(lengths_of(shared));
      if (filled > result.size()) damaged("its parts overlap");
    }
    if (filled != result.size()) damaged("its parts do not cover it");
    return result;
  };
  return with_context([&] { return cat("checkpoint tensor '", key, "'"); },
                      [&] { return parsing("a checkpoint", assemble); });
}

}  // namespace tenon::tensorflow
