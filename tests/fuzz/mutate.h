// Changes to Protocol Buffers that keep the lengths right, which changes to plain bytes seldom do.
// They need no schema: what parses as a message is taken for one.
#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>

namespace tenon::fuzz {

using Random = std::minstd_rand;

// One of libFuzzer's own changes, within `most` bytes.
std::string mutated_bytes(std::string_view bytes, size_t most);

// With one field, at any depth, changed, removed, repeated or given another's value.
std::string mutated_message(std::string_view message, Random& random);

// With one field taken from the like place in `donor`.
std::string crossed_messages(std::string_view message, std::string_view donor, Random& random);

// A fuzzer that links mutate_hooks.cc defines these.
std::string mutated_input(std::string_view input, Random& random);
std::string crossed_inputs(std::string_view input, std::string_view donor, Random& random);

}  // namespace tenon::fuzz
