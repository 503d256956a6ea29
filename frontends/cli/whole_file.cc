#include "frontends/cli/whole_file.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "core/error.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const std::string& path, const std::error_code& error) {
  fail(StatusCode::kPermissionDenied, path, ": cannot write the file: ", error.message());
}

void write_in_place(const fs::path& file, std::string_view text, const std::string& path) {
  std::ofstream out(file, std::ios::binary);
  out.write(text.data(), std::ssize(text));
  if (out) out.close();
  if (!out) cannot_write(path, {errno, std::generic_category()});
}

bool is_special(const std::string& path) {
  std::error_code error;
  return fs::exists(path, error) && !fs::is_regular_file(path, error);
}

// So that a link stays a link.
fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error);
  if (error) cannot_write(path, error);
  return target;
}

}  // namespace

void write_file(const std::string& path, std::string_view text) {
  if (is_special(path)) return write_in_place(path, text, path);
  const fs::path target = target_of(path);
  const fs::path partial = target.parent_path() / cat(".tenon-", getpid(), ".partial");
  const absl::Cleanup remover = [&] { unlink(partial.c_str()); };
  write_in_place(partial, text, path);
  std::error_code error;
  if (const fs::file_status older = fs::status(target, error); !error)
    fs::permissions(partial, older.permissions(), error);
  fs::rename(partial, target, error);
  if (error) cannot_write(path, error);
}

void clear_place_of(const std::string& path) {
  write_file(path, "");
  if (!is_special(path)) unlink(target_of(path).c_str());
}

}  // namespace tenon::cli
