// The seed of random ops.
#pragma once

#include <cstdint>
#include <optional>

namespace tenon::random {

// Starts the random sequences of all models again. Ops that have no seed of their own then follow
// this one, so that the same runs give the same numbers. With none, the default, they follow the
// system's entropy, which op determinism forbids.
void set_seed(std::optional<int64_t> seed);

}  // namespace tenon::random
