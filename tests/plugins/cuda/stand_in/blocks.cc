#include "tests/plugins/cuda/stand_in/blocks.h"

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "tests/plugins/cuda/stand_in/gpu.h"

namespace tenon::stand_in {
namespace {

using boost::context::fiber;

constexpr unsigned kWarpSize = 32;
constexpr size_t kStackSize = 64 << 10;

struct Lane {
  enum State { kDone, kAtWarpBarrier, kAtBlockBarrier };

  unsigned index = 0;
  fiber other_side;  // the thread while it waits, and the scheduler while it runs
  State state = kDone;
  uint64_t offered = 0;
  uint64_t received = 0;
  unsigned lane_mask = 0;
};

// The machine's mutex guards it.
Lane* running = nullptr;

void pause(Lane::State state) {
  Lane& lane = *running;
  lane.state = state;
  lane.other_side = std::move(lane.other_side).resume();
}

void meet_block() { pause(Lane::kAtBlockBarrier); }

void meet_warp(void* bits, unsigned size, unsigned lane_mask) {
  if (size > 0) std::memcpy(&running->offered, bits, size);
  running->lane_mask = lane_mask;
  pause(Lane::kAtWarpBarrier);
  if (size > 0) std::memcpy(bits, &running->received, size);
}

// Until all its lanes are done or at the block's barrier.
void run_warp(std::span<Lane> warp, Thread& thread) {
  while (true) {
    for (Lane& lane : warp) {
      running = &lane;
      thread.index.x = lane.index;
      fiber paused = std::move(lane.other_side).resume();
      lane.other_side = std::move(paused);
    }
    const auto differs = [&](const Lane& lane) { return lane.state != warp[0].state; };
    require(std::ranges::none_of(warp, differs), "a warp's lanes must all meet the same barrier");
    if (warp[0].state != Lane::kAtWarpBarrier) return;
    for (size_t i = 0; i < warp.size(); ++i) {
      require((i ^ warp[i].lane_mask) < warp.size(), "a shuffle must stay within the warp");
      warp[i].received = warp[i ^ warp[i].lane_mask].offered;
    }
  }
}

void run_block(const CompiledKernel& kernel, std::span<Lane> lanes, void** arguments) {
  static auto* const stacks = new boost::context::pooled_fixedsize_stack(kStackSize);
  for (Lane& lane : lanes) {
    lane.other_side = fiber(std::allocator_arg, *stacks, [&](fiber&& scheduler) {
      lane.other_side = std::move(scheduler);
      kernel.call(arguments);
      lane.state = Lane::kDone;
      return std::move(lane.other_side);
    });
  }
  do {
    for (size_t first = 0; first < lanes.size(); first += kWarpSize)
      run_warp(lanes.subspan(first, std::min<size_t>(kWarpSize, lanes.size() - first)),
               *kernel.thread);
    const auto differs = [&](const Lane& lane) { return lane.state != lanes[0].state; };
    require(std::ranges::none_of(lanes, differs), "a block's threads must all meet the barrier");
  } while (lanes[0].state != Lane::kDone);
}

}  // namespace

void run_grid(const CompiledKernel& kernel, unsigned blocks, unsigned threads, void** arguments) {
  Thread& thread = *kernel.thread;
  thread = {.meet_block = meet_block, .meet_warp = meet_warp};
  std::vector<Lane> lanes(threads);
  for (unsigned i = 0; i < threads; ++i) lanes[i].index = i;
  for (thread.block.x = blocks; thread.block.x-- > 0;) {
    if (kernel.has_barriers) {
      run_block(kernel, lanes, arguments);
    } else {
      for (thread.index.x = 0; thread.index.x < threads; ++thread.index.x) kernel.call(arguments);
    }
  }
}

}  // namespace tenon::stand_in
