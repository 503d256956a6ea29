// What lies between a schedule and machine code: straight-line blocks of operations on vectors,
// each close to one instruction, that do not depend on the width of a vector.
//
// A lane has 32 bits, or 64 if it is wide. A bool is a narrow lane of all ones or all zeros. The
// 16-bit floats are held as float32, already rounded.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tenon/plugin.h"

namespace tenon::cpu {

enum class VectorOp {
  // These only say where a value is.
  kConstant,     // `immediate` in each lane
  kSaved,        // what kSave put in place `immediate`
  kAccumulator,  // number `immediate`, plus the turn's
  kTailMask,     // all ones in the lanes that the tail has

  // Of stream `immediate`, whose elements are `dtype`. A bool is loaded and stored as 0 or 1, and a
  // bfloat16 as its bits; a float16 is converted.
  kLoad,
  kBroadcast,  // the row's one element
  kStore,
  kStoreFirst,  // the first lane, as the row's one element
  kSave,
  kSetAccumulator,

  kAddReal,
  kSubReal,
  kMulReal,
  kDivReal,
  kMinReal,  // both give their second operand if either is NaN
  kMaxReal,
  kFma,
  kSqrt,
  kRound,    // `immediate` is a Rounding
  kCompare,  // `immediate` is a Comparison

  kAdd,
  kSub,
  kMul,  // wide, it multiplies only the low halves, without sign
  kEqual,
  kGreater,
  kShiftLeft,  // all three take a count for each lane, and any count that is too large empties it
  kShiftRight,
  kShiftRightSigned,  // narrow only
  kAnd,
  kOr,
  kXor,
  kSelect,  // the mask is as wide as the choices

  kToReal,
  kTruncate,  // INT32_MIN where the result is out of range
  kWiden,
  kNarrow,
  kRoundToHalf,
  // Combining a vector with this at each `immediate`, 0 to 3, mixes all its lanes: it swaps each
  // lane
  // with the one 2^immediate away. Where a vector has no such lane, it gives its second operand.
  kSwap,
};

// x86's own numbers.
enum Rounding { kToNearest = 8, kDown = 9, kUp = 10 };
enum Comparison { kIsEqual = 0, kIsUnordered = 3, kIsLess = 17, kIsLessOrEqual = 18 };

struct VectorInstruction {
  VectorOp op;
  bool is_wide = false;                    // of the result, or of what is stored
  std::array<int, 3> args = {-1, -1, -1};  // earlier instructions of the block
  int64_t immediate = 0;
  TenonDType dtype = TENON_DT_INVALID;
};

using VectorBlock = std::vector<VectorInstruction>;

// The code of one Compiled.
struct VectorLoop {
  std::vector<int> operands;  // the operations behind streams 1, 2 and so on
  bool has_wide_lanes = false;
  // How many vectors the main loop takes at a time. Each has its own accumulator.
  int turns = 1;
  bool reduces = false;

  VectorBlock row_start;
  VectorBlock body;
  VectorBlock tail;  // for the elements at the end of a row that fill no vector
  VectorBlock row_end;
};

}  // namespace tenon::cpu
