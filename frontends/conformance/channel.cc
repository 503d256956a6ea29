#include "frontends/conformance/channel.h"

#include <unistd.h>

#include <cerrno>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace tenon::conformance {

std::string encode(const Message& message) {
  std::string line;
  for (const std::string& field : message) line += absl::CEscape(field) + '\t';
  line.back() = '\n';
  return line;
}

Message decode(std::string_view line) {
  Message message;
  for (const absl::string_view field :
       absl::StrSplit(absl::string_view(line.data(), line.size()), '\t')) {
    absl::CUnescape(field, &message.emplace_back());
  }
  return message;
}

void send(int pipe, const Message& message) {
  const std::string line = encode(message);
  for (size_t sent = 0; sent < line.size();) {
    const ssize_t count = write(pipe, line.data() + sent, line.size() - sent);
    if (count < 0 && errno != EINTR) _exit(1);
    if (count > 0) sent += count;
  }
}

}  // namespace tenon::conformance
