#include "core/devices/loader.h"

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "absl/strings/str_split.h"
#include "core/error.h"

// This library's own header, which the linker names.
extern "C" __attribute__((visibility("hidden"))) const Elf64_Ehdr __ehdr_start;

namespace tenon {
namespace {

namespace fs = std::filesystem;

// The system's loader maps a file that was cut short, and the process dies on touching its end.
void expect_whole_shared_object(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) fail(StatusCode::kNotFound, "cannot open the file: ", error.message());
  Elf64_Ehdr header{};
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(StatusCode::kPermissionDenied, "cannot read the file");
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (!file || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    invalid("not a plugin: the file is not a shared object");
  }
  // The system's loader would say that there is no such file.
  if (header.e_machine != __ehdr_start.e_machine) {
    fail(StatusCode::kFailedPrecondition,
         "the shared object is for another kind of processor (ELF machine ", header.e_machine,
         ", not ", __ehdr_start.e_machine, ")");
  }
  const bool is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
  if (is_64_bit && header.e_shoff + uintmax_t{header.e_shnum} * header.e_shentsize > size) {
    fail(StatusCode::kDataLoss, "the shared object is cut short");
  }
}

void add_files(const fs::path& place, std::vector<std::string>& files) {
  std::error_code error;
  if (fs::is_regular_file(place, error)) files.push_back(place);
  std::vector<std::string> found;
  for (fs::directory_iterator entry(place, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".so") found.push_back(entry->path());
  }
  std::ranges::sort(found);
  files.insert(files.end(), found.begin(), found.end());
}

struct AddedFiles {
  std::mutex mutex;
  std::vector<std::string> paths;
};

AddedFiles& added_files() {
  static auto* const files = new AddedFiles;
  return *files;
}

}  // namespace

std::string canonical_plugin_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved.string();
}

PluginEntry map_plugin(const std::string& path) {
  expect_whole_shared_object(path);
  namespace mode = boost::dll::load_mode;
  // Never unmapped: a plugin may have left threads, or handlers for exit and fork.
  static auto* const libraries = new std::vector<boost::dll::shared_library>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    // Only this overload keeps the system's message.
    libraries->emplace_back(fs::path(path), mode::rtld_now | mode::rtld_local);
  } catch (const std::system_error& error) {
    // Boost puts its own name before the system's message, and a meaningless errno after it.
    std::string_view message = error.what();
    constexpr std::string_view kLead = "error message: ";
    const size_t begin = message.find(kLead);
    const size_t end = message.rfind("): ");
    if (begin < end && end != std::string_view::npos) {
      message = message.substr(0, end).substr(begin + kLead.size());
    }
    fail(StatusCode::kFailedPrecondition, "cannot load the shared object: ", message);
  }
  if (!libraries->back().has(TENON_PLUGIN_ENTRY_NAME)) {
    invalid("not a plugin: the shared object does not export " TENON_PLUGIN_ENTRY_NAME);
  }
  return libraries->back().get<decltype(tenon_plugin_init)>(TENON_PLUGIN_ENTRY_NAME);
}

void add_installed_plugin(const std::string& file) {
  const std::lock_guard lock(added_files().mutex);
  added_files().paths.push_back(file);
}

std::vector<std::string> installed_plugin_files() {
  std::vector<std::string> files;
  if (const char* list = secure_getenv("TENON_PLUGIN_PATH")) {
    // An empty entry does not mean the working directory, as it would in PATH.
    for (const absl::string_view entry : absl::StrSplit(list, ':', absl::SkipEmpty())) {
      add_files(std::string(entry), files);
    }
  }
  const std::lock_guard lock(added_files().mutex);
  files.insert(files.end(), added_files().paths.begin(), added_files().paths.end());
  std::error_code error;
  const fs::path library = boost::dll::this_line_location(error);
  if (!error) add_files(library.parent_path() / "tenon", files);
  return files;
}

}  // namespace tenon
