// An input is the three files of a SavedModel, with a line of dashes between them.
#include <cstring>
#include <filesystem>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "frontends/tensorflow/crc32c.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/use.h"

namespace tenon::fuzz {
namespace {

using tensorflow::crc32c;
using tensorflow::masked;

constexpr const char* kDashes = "\n--------\n";
enum { kGraph, kIndex, kData };

std::vector<std::string> files_in(std::string_view input) {
  std::vector<std::string> files = absl::StrSplit(std::string(input), kDashes);
  files.resize(3);
  return files;
}

// Each block of the index is followed by its checksum, which must be right for it to be read.
std::string mutated_index(std::string_view index) {
  std::string changed = mutated_bytes(index, index.size());
  if (changed.size() != index.size()) return changed;
  uint32_t crc = 0;
  for (size_t start = 0, end = 1; end + sizeof crc <= index.size(); ++end) {
    crc = crc32c(index.substr(end - 1, 1), crc);
    uint32_t stored = masked(crc);
    if (std::memcmp(&index[end], &stored, sizeof stored) != 0) continue;
    stored = masked(crc32c(std::string_view(changed).substr(start, end - start)));
    std::memcpy(&changed[end], &stored, sizeof stored);
    start = end += sizeof stored;
    crc = 0;
  }
  return changed;
}

}  // namespace

std::string mutated_input(std::string_view input, Random& random) {
  std::vector<std::string> files = files_in(input);
  if (random() % 4 == 0 && !files[kIndex].empty()) {
    files[kIndex] = mutated_index(files[kIndex]);
  } else {
    files[kGraph] = mutated_message(files[kGraph], random);
  }
  return absl::StrJoin(files, kDashes);
}

std::string crossed_inputs(std::string_view input, std::string_view donor, Random& random) {
  std::vector<std::string> files = files_in(input);
  files[kGraph] = crossed_messages(files[kGraph], files_in(donor)[kGraph], random);
  return absl::StrJoin(files, kDashes);
}

void try_input(std::string_view bytes) {
  const std::vector<std::string> files = files_in(bytes);
  const std::filesystem::path graph = scratch_file("saved_model.pb", files[kGraph]);
  scratch_file("variables/variables.index", files[kIndex]);
  scratch_file("variables/variables.data-00000-of-00001", files[kData]);
  load_and_run([&](const ModelOptions& options) { return load(graph.parent_path(), options); });
}

}  // namespace tenon::fuzz
