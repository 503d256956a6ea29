// An input is the three files of a SavedModel, with a line of dashes between them.
#include <filesystem>

#include "absl/strings/str_split.h"
#include "tests/fuzz/use.h"

void tenon::fuzz::try_input(std::string_view bytes) {
  std::vector<std::string> files = absl::StrSplit(std::string(bytes), "\n--------\n");
  files.resize(3);
  const std::filesystem::path graph = scratch_file("saved_model.pb", files[0]);
  scratch_file("variables/variables.index", files[1]);
  scratch_file("variables/variables.data-00000-of-00001", files[2]);
  load_and_run([&](const ModelOptions& options) { return load(graph.parent_path(), options); });
}
