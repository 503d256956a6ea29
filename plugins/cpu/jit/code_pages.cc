#include "plugins/cpu/jit/code_pages.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <new>

#include "tenon/plugin/error.h"

namespace tenon::cpu {

CodePages::CodePages(std::string_view code) : size_(code.size()) {
  void* const pages =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<char*>(std::memcpy(pages, code.data(), size_));
  if (mprotect(pages, size_, PROT_READ | PROT_EXEC) == 0) return;
  const int reason = errno;
  munmap(pages, size_);
  if (reason == ENOMEM) throw std::bad_alloc();
  throw plugin::Error(TENON_PERMISSION_DENIED, "the system refuses executable memory");
}

CodePages::~CodePages() { munmap(data_, size_); }

}  // namespace tenon::cpu
