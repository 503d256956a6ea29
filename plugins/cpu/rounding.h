// Whole-number arithmetic for cutting work into pieces.
#pragma once

#include <cstdint>

namespace tenon::cpu {

constexpr int64_t divide_up(int64_t count, int64_t step) { return (count + step - 1) / step; }
constexpr int64_t round_up(int64_t count, int64_t step) { return divide_up(count, step) * step; }

}  // namespace tenon::cpu
