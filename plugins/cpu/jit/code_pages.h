// Memory for generated code. It is never writable and executable at once.
#pragma once

#include <cstddef>
#include <string_view>

namespace tenon::cpu {

class CodePages {
 public:
  // Copies code that may run at any address. Throws PERMISSION_DENIED if the system refuses.
  explicit CodePages(std::string_view code);
  CodePages(const CodePages&) = delete;
  CodePages& operator=(const CodePages&) = delete;
  ~CodePages();

  std::string_view bytes() const { return {data_, size_}; }

  template <typename Pointer>
  Pointer function(size_t offset) const {
    return reinterpret_cast<Pointer>(data_ + offset);
  }

 private:
  char* data_;
  size_t size_;
};

}  // namespace tenon::cpu
