// SuppressBoxes. Candidates come off a heap, since a limit often ends the search early.
#include <algorithm>
#include <cmath>
#include <vector>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// In scores. Below this, waking a thread costs more than it saves.
constexpr int64_t kMinParallelWork = 1 << 12;

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  // False if a corner is NaN.
  bool has_area() const { return top < bottom && left < right; }

  bool hides(const Box& other, float most_overlap) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    const float shared = height * width;
    return std::min(height, width) > 0 && shared / (other.area + area - shared) > most_overlap;
  }

  float top, left, bottom, right, area;
};

struct Candidate {
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && place > other.place);
  }

  float score;
  int64_t place;
};

// Writes the places of the boxes that one class of one image keeps, and returns how many they are.
int64_t choose(const Call& call, int64_t row, int64_t limit, int64_t* places) {
  const Operand scores = call.input(1);
  const int64_t count = scores.dim(2);
  const float* score = scores.data<float>() + row * count;
  const float* corners = call.input(0).data<float>() + row / scores.dim(1) * count * 4;
  const float most_overlap = *call.input(2).data<float>();
  const float* threshold = call.input(3) ? call.input(3).data<float>() : nullptr;

  std::vector<Candidate> heap;
  for (int64_t i = 0; i < count; ++i) {
    if (threshold != nullptr ? score[i] > *threshold : !std::isnan(score[i]))
      heap.push_back({score[i], i});
  }
  std::make_heap(heap.begin(), heap.end());
  std::vector<Box> kept;  // those that can hide another
  int64_t chosen = 0;
  for (; !heap.empty() && chosen < limit; heap.pop_back()) {
    std::pop_heap(heap.begin(), heap.end());
    const Box box(corners + 4 * heap.back().place);
    if (box.has_area()) {
      const auto hides = [&](const Box& earlier) { return earlier.hides(box, most_overlap); };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
    }
    places[chosen++] = row * count + heap.back().place;
  }
  return chosen;
}

void suppress_boxes(const Call& call) {
  const Operand scores = call.input(1);
  const int64_t rows = scores.dim(0) * scores.dim(1);
  const int64_t limit = call.integer("limit");
  auto* places = call.output().data<int64_t>();
  std::vector<int64_t> counts(rows);
  const int threads = rows > 1 && scores.size() >= kMinParallelWork ? thread_count(call) : 1;
  parallel_for(threads, rows, [&](int /*thread*/, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      counts[row] = choose(call, row, limit, places + row * limit);
  });
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < counts[row]; ++i) places[total++] = places[row * limit + i];
  }
  std::fill(places + total, places + rows * limit, -1);
}

}  // namespace

void add_box_kernel(Registrar& registrar) {
  registrar.add_function<suppress_boxes>({.op = "SuppressBoxes",
                                          .name = "greedy_suppression",
                                          .dtype = TENON_DT_FLOAT,
                                          .flags = TENON_KERNEL_EMPTY_INPUTS});
}

}  // namespace tenon::cpu
