#include "frontends/tensorflow/crc32c.h"

#include <cstring>

namespace tenon::tensorflow {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;

#if defined(__x86_64__)
// Takes all the whole words of `bytes`.
[[gnu::target("sse4.2")]] uint32_t add_words(uint64_t state, std::string_view& bytes) {
  size_t done = 0;
  for (uint64_t word = 0; bytes.size() - done >= sizeof word; done += sizeof word) {
    std::memcpy(&word, bytes.data() + done, sizeof word);
    state = __builtin_ia32_crc32di(state, word);
  }
  bytes.remove_prefix(done);
  return static_cast<uint32_t>(state);
}
#endif

}  // namespace

uint32_t crc32c(std::string_view bytes, uint32_t before) {
  uint32_t state = ~before;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) state = add_words(state, bytes);
#endif
  for (const char byte : bytes) {
    state ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) * kPolynomial);
  }
  return ~state;
}

}  // namespace tenon::tensorflow
