// Products of bytes in AMX's matrix registers, which read a panel in fours as it is.
#pragma once

#include <cstdint>

#include "plugins/cpu/quantized_tiles.h"

namespace tenon::cpu {

// The rows of a register, and the steps of a panel that it holds.
inline constexpr int64_t kAmxSize = 16;

// Whether the processor has AMX, and Linux lets this process use it.
bool has_amx();

// As `multiply_fours`, for at least kAmxSize rows and steps. Each sum starts as `first` says for
// its column.
void multiply_with_amx(const ByteRows& rows, const int32_t* first, const FoursPanel& panel,
                       int32_t* tile);

}  // namespace tenon::cpu
