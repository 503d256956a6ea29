#include "frontends/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "core/error.h"

namespace tenon {
namespace {

[[noreturn]] void fail_with_errno() {
  const int number = errno;
  fail(absl::ErrnoToStatusCode(number),
       "cannot read the file: ", std::generic_category().message(number));
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_with_errno();
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat facts {};
  if (fstat(descriptor, &facts) != 0) fail_with_errno();
  if (!S_ISREG(facts.st_mode))
    invalid(S_ISDIR(facts.st_mode) ? "this is a folder, not a file" : "not a regular file");
  if (facts.st_size == 0) return;
  data_ = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data_ == MAP_FAILED) fail_with_errno();
  size_ = facts.st_size;
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(data_, size_);
}

void MappedFile::drop_pages(std::span<const std::byte> part) const {
  // A fault brings in its neighbours too, up to a huge page of them.
  constexpr size_t kReach = size_t{2} << 20;
  auto* const start = static_cast<std::byte*>(data_);
  const size_t offset = part.data() - start;
  const size_t begin = offset / kReach * kReach;
  const size_t end = std::min(size_, (offset + part.size() + kReach - 1) / kReach * kReach);
  madvise(start + begin, end - begin, MADV_DONTNEED);
}

void refuse_failed_download(std::string_view contents) {
  if (contents.starts_with("version https://git-lfs")) {
    invalid("this is a Git LFS pointer, not the file itself; run 'git lfs pull'");
  }
  const std::string start =
      absl::AsciiStrToLower(absl::StripLeadingAsciiWhitespace(std::string(contents.substr(0, 64))));
  if (start.starts_with("<!doctype html") || start.starts_with("<html")) {
    invalid("this is a web page; the download probably failed");
  }
}

void refuse_common_mistakes(std::string_view contents) {
  if (contents.empty()) fail(StatusCode::kDataLoss, "the file is empty");
  refuse_failed_download(contents);
  // A pickle starts with its protocol, 2 to 5, and ends with a full stop.
  if (contents.size() > 2 && contents[0] == '\x80' && contents[1] >= 2 && contents[1] <= 5 &&
      contents.back() == '.') {
    invalid("this is a Python pickle, which Tenon does not read");
  }
}

}  // namespace tenon
