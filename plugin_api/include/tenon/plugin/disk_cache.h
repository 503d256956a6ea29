// Keeps what is slow to compile from one process to the next.
//
//   const tenon::plugin::DiskCache cache("acme");
//   std::optional<std::string> code = cache.find(key);
//   if (!code) cache.store(key, code.emplace(compile(source)));
//
// The key must hold all that the result depends on: the source, the options, the device and the
// compiler's version. Any number of threads and processes may share a folder. Trouble with the
// disk is never an error: a damaged entry is a miss, and a store that fails is dropped.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/plugin/error.h"

namespace tenon::plugin {

class DiskCache {
 public:
  // The folder `name` in $TENON_KERNEL_CACHE, or else in tenon/kernels of the user's cache home.
  // TENON_KERNEL_CACHE=off keeps nothing. $TENON_KERNEL_CACHE_MB is the folder's cap in MiB, 256 by
  // default; this throws if it is not a whole number.
  explicit DiskCache(std::string_view name) : DiskCache(folder_for(name), configured_cap()) {}

  // With an empty `folder` it keeps nothing.
  DiskCache(std::filesystem::path folder, uint64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(folder_.empty() ? 0 : max_bytes) {}

  const std::filesystem::path& folder() const { return folder_; }
  // False if it keeps nothing, so that there is no need to serialise anything.
  bool is_on() const { return max_bytes_ > 0; }

  std::optional<std::string> find(std::string_view key) const {
    if (!is_on()) return std::nullopt;
    const Path path = path_of(key);
    const std::string entry = read(path);
    const std::string header = header_of(key);
    if (entry.size() < header.size() + kDigits || !entry.starts_with(header)) return std::nullopt;
    const std::string_view checked(entry.data(), entry.size() - kDigits);
    if (!entry.ends_with(digest(checked))) return std::nullopt;
    mark_used(path);
    return std::string(checked.substr(header.size()));
  }

  // Replaces any entry with this key, and then drops the least recently used ones until the folder
  // is within its cap. An entry that is larger than the cap is not kept.
  void store(std::string_view key, std::string_view bytes) const {
    std::string entry = header_of(key).append(bytes);
    if (entry.size() + kDigits > max_bytes_) return;
    entry += digest(entry);
    std::error_code ignored;
    // Entries are code that will be run, so nobody else may add any.
    if (std::filesystem::create_directories(folder_, ignored)) {
      std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, ignored);
    }
    if (write(path_of(key), entry)) evict();
  }

 private:
  using Path = std::filesystem::path;
  using Time = std::filesystem::file_time_type;
  struct Close {
    void operator()(std::FILE* file) const { (void)std::fclose(file); }
  };

  static constexpr size_t kDigits = 16;
  static constexpr std::string_view kEnding = ".kernel";

  static std::string_view variable(const char* name) {
    const char* value = ::secure_getenv(name);
    return value != nullptr ? value : "";
  }

  static Path folder_for(std::string_view name) {
    const std::string_view chosen = variable("TENON_KERNEL_CACHE");
    if (chosen == "off") return {};
    std::error_code ignored;
    if (!chosen.empty()) return std::filesystem::absolute(Path(chosen) / name, ignored);
    Path home = variable("XDG_CACHE_HOME");
    if (!home.is_absolute()) home = Path(variable("HOME")) / ".cache";
    return home.is_absolute() ? home / "tenon" / "kernels" / name : Path();
  }

  static uint64_t configured_cap() {
    const std::string_view text = variable("TENON_KERNEL_CACHE_MB");
    uint32_t mebibytes = 256;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
    if (!text.empty() && (error != std::errc() || end != text.data() + text.size())) {
      throw Error(TENON_INVALID_ARGUMENT, "TENON_KERNEL_CACHE_MB is '" + std::string(text) +
                                              "'; expected a whole number of MiB");
    }
    return uint64_t{mebibytes} << 20;
  }

  // 64-bit FNV-1a, in hexadecimal.
  static std::string digest(std::string_view bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    std::string digits(kDigits, '0');
    for (size_t i = kDigits; i-- > 0; hash >>= 4) digits[i] = "0123456789abcdef"[hash & 15];
    return digits;
  }

  // An entry is this header, the bytes, and the digest of both. The 1 is the format's version.
  static std::string header_of(std::string_view key) {
    return ("tenon_kernel 1 " + std::to_string(key.size()) + "\n").append(key);
  }

  Path path_of(std::string_view key) const { return folder_ / digest(key).append(kEnding); }

  // Empty if it cannot be read.
  std::string read(const Path& path) const {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return {};
    const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
    // The size of the open file, since the path may by now name a newer one.
    if (!file || std::fseek(file.get(), 0, SEEK_END) != 0) return {};
    const auto size = static_cast<uint64_t>(std::ftell(file.get()));
    if (size > max_bytes_) return {};
    std::rewind(file.get());
    std::string entry(size, '\0');
    entry.resize(std::fread(entry.data(), 1, size, file.get()));
    return entry;
  }

  // Renaming is atomic, so a reader sees the old entry or the new. There is no fsync, since the
  // digest catches what a power cut leaves.
  static bool write(const Path& path, std::string_view entry) {
    std::string partial = path.string() + ".XXXXXX";
    const int file = ::mkostemp(partial.data(), O_CLOEXEC);
    if (file < 0) return false;
    while (!entry.empty()) {
      const ssize_t written = ::write(file, entry.data(), entry.size());
      if (written <= 0) break;
      entry.remove_prefix(written);
    }
    const bool is_whole = ::close(file) == 0 && entry.empty();
    mark_used(partial);
    if (is_whole && std::rename(partial.c_str(), path.c_str()) == 0) return true;
    (void)std::remove(partial.c_str());
    return false;
  }

  static void mark_used(const Path& path) {
    std::error_code ignored;
    std::filesystem::last_write_time(path, Time::clock::now(), ignored);
  }

  // Files that it did not name are left alone. Those of a writer that died age like any entry.
  void evict() const {
    struct File {
      Time used;
      uint64_t size;
      Path path;
    };
    std::vector<File> files;
    uint64_t total = 0;
    std::error_code error;
    for (std::filesystem::directory_iterator item(folder_, error), end; !error && item != end;
         item.increment(error)) {
      if (item->path().filename().string().find(kEnding) != kDigits) continue;
      std::error_code gone;
      const File file{item->last_write_time(gone), item->file_size(gone), item->path()};
      if (!gone) total += files.emplace_back(file).size;
    }
    std::sort(files.begin(), files.end(),
              [](const File& a, const File& b) { return a.used < b.used; });
    for (auto file = files.begin(); total > max_bytes_; ++file) {
      std::filesystem::remove(file->path, error);
      total -= file->size;
    }
  }

  Path folder_;
  uint64_t max_bytes_;
};

}  // namespace tenon::plugin
