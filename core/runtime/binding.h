// Binding: what a segment of a plan needs for one set of shapes and settings.
#pragma once

#include <array>
#include <memory>
#include <variant>
#include <vector>

#include "core/runtime/loans.h"
#include "core/runtime/plan.h"
#include "core/runtime/prologue.h"
#include "core/runtime/recordings.h"
#include "core/runtime/settings.h"
#include "core/runtime/step_symbols.h"

namespace tenon {

struct BoundBuffer {
  size_t size = 0;
  size_t offset = 0;  // in its segment's arena
  size_t room = 0;    // that is set aside for it there
};

struct BoundStep {
  // Null for other kinds of step, and for a kernel with nothing to write.
  std::shared_ptr<const BoundKernel> kernel;
  // What a run needs to know of the kernel. It is here because the weights that pass between two
  // steps leave nothing of the plan in the processor's caches.
  BoundBuffer scratch;
  Memory memory = kHostMemory;
  bool is_on_device = false;  // the plan's
  bool reports_faults = false;
  bool may_fault = false;
  size_t copy_size = 0;
  Tensor sizes;  // what a Sizes node writes
  // Of a call's operands, an append's result, or the dense copy of a grown buffer.
  std::vector<std::shared_ptr<const TensorLayout>> layouts;
  Ints ends;  // of each operand of an append, along its axis
};

// Immutable but for its recordings, and shared by the runs that have these shapes.
struct BoundSegment {
  const Segment* segment = nullptr;
  Settings settings;
  SymbolValues symbols;
  // Made for a segment's first binding, and handed on to the later ones.
  std::shared_ptr<const StepSymbols> step_symbols;
  // From the segment's first step and first buffer on.
  std::vector<BoundStep> steps;
  std::vector<BoundBuffer> buffers;
  std::array<size_t, kNumMemories> arena_sizes{};
  // In the last segment only.
  std::vector<std::shared_ptr<const TensorLayout>> output_layouts;
  std::vector<Span> spans;
  mutable Recordings recordings;  // last, so that they go before the kernels
};

// The plan does not hold for these values, and the program must be specialised.
struct Miss {
  // The symbols to fix.
  SymbolValues symbols;
  // The choices to make otherwise.
  SymbolValues choices;
  // Two input dimensions that share a name differ.
  bool names_clash = false;
  // The miss came after sizes were read, so the same input shapes may fare otherwise next time.
  bool rests_on_data = false;
};

// The symbols that are at most 1 in any guard that fails. Fixing them all at once saves a trace for
// each operand that is broadcast. A guard on any other symbol is passed over.
SymbolValues degenerate_symbols(const std::vector<Guard>& guards, const SymbolValues& symbols);

// `earlier`, if any, is a binding of the same segment and settings. Kernels whose shapes are as
// they were there are not bound again, and its offsets are kept if everything fits in them.
std::variant<std::shared_ptr<const BoundSegment>, Miss> bind_segment(
    const Plan& plan, const Prologue& prologue, const Segment& segment, SymbolValues symbols,
    const Settings& settings, const Loans& loans, const BoundSegment* earlier);

}  // namespace tenon
