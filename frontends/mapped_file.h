// A file in memory, for as long as it is being read.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tenon {

class MappedFile {
 public:
  // Throws the system's reason, without the path.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view contents() const { return {static_cast<const char*>(data_), size_}; }
  // Takes the pages in and around a part of the contents out of the process's memory. Reading them
  // brings them back.
  void drop_pages(std::span<const std::byte> part) const;

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

// Throws if `contents` is a Git LFS pointer or a web page. Raw data can be told from these.
void refuse_failed_download(std::string_view contents);
// The same for all that people get in place of the file they wanted: also nothing, or a pickle.
void refuse_common_mistakes(std::string_view contents);

}  // namespace tenon
