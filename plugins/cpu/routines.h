// The arithmetic of loop programs, a block of elements at a time.
#pragma once

#include <cstdint>

#include "tenon/plugin.h"

namespace tenon::cpu {

// out[i] = op(args[0][i], ...) for i < count. `out` may be one of the operands.
using Routine = void (*)(const void* const* args, void* out, int64_t count);

struct Reduction {
  // Sets totals[i] to the identity, for i < count.
  void (*start)(void* totals, int64_t count) = nullptr;
  // Combines each row of a dense block into its total.
  void (*add)(const void* block, int64_t rows, int64_t columns, void* totals) = nullptr;
};

// `operand` is the type of the last operand. These give null where there is no such routine.
Routine find_routine(TenonLoopOp op, TenonDType operand, TenonDType result);
// The same for a few elements at a time, where filling a vector costs more than it saves.
Routine find_portable_routine(TenonLoopOp op, TenonDType operand, TenonDType result);
Reduction find_reduction(TenonLoopOp op, TenonDType dtype);

// Running totals of `width` lines that lie side by side, each of `length` elements `stride` apart.
// `out` may be `in`. Floats are combined in float64.
using ScanRoutine = void (*)(const void* in, void* out, int64_t length, int64_t stride,
                             int64_t width);
inline constexpr int64_t kMaxScanWidth = 256;
ScanRoutine find_scan(TenonLoopOp op, TenonDType dtype);

// The float32 routines that are written for the processor's widest vectors. Null for other ops.
Routine find_vector_routine(TenonLoopOp op);
decltype(Reduction::add) find_vector_reduction(TenonLoopOp op);

// To the nearest, and to the even one of two.
void round_to_bfloat16(const float* values, int64_t count, uint16_t* out);

}  // namespace tenon::cpu
