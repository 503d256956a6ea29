// Hands a fuzzer's own changes to libFuzzer, and keeps some of that one's.
#include "tests/fuzz/mutate.h"

using tenon::fuzz::Random;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  Random random(seed);
  const std::string_view input(data, size);
  const std::string result = random() % 8 == 0 ? tenon::fuzz::mutated_bytes(input, most)
                                               : tenon::fuzz::mutated_input(input, random);
  return result.copy(data, most);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* data, size_t size, const char* donor,
                                            size_t donor_size, char* out, size_t most,
                                            unsigned seed) {
  Random random(seed);
  return tenon::fuzz::crossed_inputs({data, size}, {donor, donor_size}, random).copy(out, most);
}
// NOLINTEND(readability-identifier-naming)
