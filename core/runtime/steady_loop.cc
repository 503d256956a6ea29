#include "core/runtime/steady_loop.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

// A value that each iteration reads from one tensor and writes to the other.
struct Carried {
  void turn() {
    std::swap(older, newer);
    *input = {older.data()};
    *output = {newer.data()};
  }

  Tensor older;
  Tensor& newer;
  TenonMemory* input;
  TenonMemory* output;
};

// A value of which each iteration writes one row. The loop may end long before its count, so the
// memory grows as it is needed.
class Stacked {
 public:
  Stacked(const Tensor& first, int64_t most_rows, TenonMemory& output)
      : row_(TensorParts::layout(first)),
        most_rows_(most_rows),
        output_(&output),
        storage_(TensorParts::storage(first)) {}

  void turn() {
    if (rows_ == capacity_) enlarge();
    *output_ = {static_cast<std::byte*>(storage_->data) + rows_++ * row_->byte_size};
  }

  Tensor whole() const { return TensorParts::join(layout_for(rows_), storage_); }

 private:
  static constexpr int64_t kFirstBytes = 1 << 16;

  std::shared_ptr<const TensorLayout> layout_for(int64_t rows) const {
    Ints shape = row_->shape;
    shape.insert(shape.begin(), rows);
    return make_layout(row_->dtype, std::move(shape));
  }

  void enlarge() {
    const auto row_size = static_cast<int64_t>(row_->byte_size);
    capacity_ = std::min(most_rows_, std::max(2 * rows_, kFirstBytes / (row_size + 1)));
    std::shared_ptr<TensorStorage> larger = allocate_storage(layout_for(capacity_)->byte_size);
    std::memcpy(larger->data, storage_->data, rows_ * row_size);
    storage_ = std::move(larger);
  }

  std::shared_ptr<const TensorLayout> row_;
  int64_t most_rows_;
  TenonMemory* output_;
  std::shared_ptr<TensorStorage> storage_;
  int64_t rows_ = 1;
  int64_t capacity_ = 1;
};

}  // namespace

bool SteadyLoop::can_go_on(const Execution& execution, std::span<const Tensor> results) const {
  const auto are_alike = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape();
  };
  return count_ - number_ > 1 &&
         std::ranges::equal(carried_, results.subspan(1, carried_.size()), are_alike) &&
         execution.can_repeat() && results[0].values<bool>().size() == 1 &&
         results[0].values<bool>()[0];
}

// The body takes the iteration's number and the carried values. It gives the condition, the carried
// values and the stacked ones.
void SteadyLoop::follow(Execution& execution, std::vector<Tensor>& results) {
  if (!can_go_on(execution, results)) return;
  const size_t first_stacked = 1 + carried_.size();
  std::vector<Carried> carried;
  for (size_t i = 1; i < first_stacked; ++i) {
    carried.push_back({allocate_tensor(TensorParts::layout(results[i])), results[i],
                       &execution.input_place(i), &execution.output_place(i)});
  }
  std::vector<Stacked> stacked;
  for (size_t i = first_stacked; i < results.size(); ++i)
    stacked.emplace_back(results[i], count_ - number_, execution.output_place(i));
  execution.input_place(0) = {&number_};

  const bool& goes_on = results[0].values<bool>()[0];
  while (goes_on && ++number_ < count_) {
    stop_if_cancelled();
    for (Carried& value : carried) value.turn();
    for (Stacked& value : stacked) value.turn();
    execution.repeat();
  }
  for (size_t i = 0; i < stacked.size(); ++i) results[first_stacked + i] = stacked[i].whole();
  has_ended_loop_ = true;
}

}  // namespace tenon
