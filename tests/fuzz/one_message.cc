// The changes for a fuzzer whose input is one message.
#include "tests/fuzz/mutate.h"

namespace tenon::fuzz {

std::string mutated_input(std::string_view input, Random& random) {
  return mutated_message(input, random);
}

std::string crossed_inputs(std::string_view input, std::string_view donor, Random& random) {
  return crossed_messages(input, donor, random);
}

}  // namespace tenon::fuzz
