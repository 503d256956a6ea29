#include <algorithm>
#include <cmath>
#include <vector>

#include "plugins/reference/kernels.h"

namespace tenon::reference {
namespace {

// Intersection over union, or NaN for boxes that share no area. It is computed in float32, because
// that decides a tie with the threshold.
float overlap(const float* a, const float* b) {
  float shared = 1;
  float area_a = 1;
  float area_b = 1;
  for (const int axis : {0, 1}) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    if (!(low_a < high_a && low_b < high_b && low_a < high_b && low_b < high_a)) return NAN;
    shared *= std::min(high_a, high_b) - std::max(low_a, low_b);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
  }
  return shared / (area_a + area_b - shared);
}

void suppress_boxes(const Call& call) {
  const Operand scores = call.input(1);
  const int64_t count = scores.dim(2);
  const float most_overlap = *call.input(2).data<float>();
  auto* next = call.output().data<int64_t>();
  std::fill_n(next, call.output().size(), -1);
  for (int64_t row = 0; row < scores.dim(0) * scores.dim(1); ++row) {
    const float* score = scores.data<float>() + row * count;
    const float* boxes = call.input(0).data<float>() + row / scores.dim(1) * count * 4;
    std::vector<int64_t> order;
    for (int64_t i = 0; i < count; ++i) {
      if (call.input(3) ? score[i] > *call.input(3).data<float>() : !std::isnan(score[i]))
        order.push_back(i);
    }
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return score[a] > score[b]; });
    std::vector<int64_t> kept;
    for (const int64_t i : order) {
      const auto hides = [&](int64_t k) {
        return overlap(boxes + 4 * i, boxes + 4 * k) > most_overlap;
      };
      if (std::ssize(kept) < call.integer("limit") && std::ranges::none_of(kept, hides))
        kept.push_back(i);
    }
    for (const int64_t i : kept) *next++ = row * count + i;
  }
}

}  // namespace

void add_detection_kernels(Registrar& registrar) {
  add<suppress_boxes>(registrar, "SuppressBoxes");
}

}  // namespace tenon::reference
