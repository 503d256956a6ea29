// Attention: finds each head in its operands, and shares blocks of queries among the threads.
#include <algorithm>
#include <optional>
#include <vector>

#include "plugins/cpu/attention_block.h"
#include "plugins/cpu/kernels.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelProducts = 1 << 16;
constexpr int64_t kFloatsInCacheLine = 16;
constexpr uint64_t kKeysAndValues = 0b110;

// An operand with its axes in the order [batch..., heads, length, size].
class Heads {
 public:
  // Axes that are missing or have one element get the stride 0, so that a mask broadcasts.
  Heads(const Operand& operand, int rank, bool is_heads_first) : dims_(rank, 1), strides_(rank, 0) {
    for (int axis = 0; operand && axis < operand.rank(); ++axis) {
      const int place = axis + rank - operand.rank();
      dims_[place] = operand.dim(axis);
      if (dims_[place] != 1) strides_[place] = operand.strides()[axis];
    }
    if (!is_heads_first) {
      std::swap(dims_[rank - 3], dims_[rank - 2]);
      std::swap(strides_[rank - 3], strides_[rank - 2]);
    }
  }

  plugin::Dims batch_and_heads() const { return {dims_.data(), dims_.size() - 2}; }
  int64_t length() const { return dims_[dims_.size() - 2]; }
  int64_t size() const { return dims_.back(); }
  int64_t row_stride() const { return strides_[strides_.size() - 2]; }
  int64_t element_stride() const { return strides_.back(); }

  // The rows from `first` on of one head, which is counted in row-major order over `all`.
  template <typename T>
  Rows<T> rows(T* data, plugin::Dims all, int64_t head, int64_t first = 0) const {
    for (int64_t axis = std::ssize(all) - 1; axis >= 0; --axis) {
      data += head % all[axis] * strides_[axis];
      head /= all[axis];
    }
    return {data + first * row_stride(), row_stride()};
  }

 private:
  std::vector<int64_t> dims_;
  std::vector<int64_t> strides_;
};

Rows<const float> dense_copy(Rows<const float> from, const Heads& shape, float scale, float* to) {
  const int64_t size = shape.size();
  for (int64_t row = 0; row < shape.length(); ++row) {
    std::transform(from[row], from[row] + size, to + row * size,
                   [scale](float x) { return x * scale; });
  }
  return {to, size};
}

// The work for one set of shapes. A task is a block of the queries of one head.
class BoundAttention {
 public:
  BoundAttention(const Call& call, bool is_safe)
      : q_(call.input(0), call.output().rank(), call.flag("q_heads_first")),
        k_(call.input(1), call.output().rank(), call.flag("k_heads_first")),
        v_(call.input(2), call.output().rank(), call.flag("v_heads_first")),
        mask_(call.input(3), call.output().rank(), true),
        result_(call.output(), call.output().rank(), call.flag("result_heads_first")),
        sizes_{.mask_step = mask_.element_stride(),
               .keys = k_.length(),
               .key_size = k_.size(),
               .value_size = v_.size(),
               .q_scale = static_cast<float>(call.real("q_scale")),
               .scale = static_cast<float>(call.real("scale")),
               .fill = call.has_attr("fill") ? static_cast<float>(call.real("fill")) : 0,
               .zeroes_masked = call.has_attr("zeroes_masked") && call.flag("zeroes_masked"),
               .is_safe = is_safe},
        k_scale_(static_cast<float>(call.real("k_scale"))),
        blocks_((q_.length() + kAttentionBlockQueries - 1) / kAttentionBlockQueries),
        tasks_(plugin::product(q_.batch_and_heads()) * blocks_),
        k_copy_size_(k_scale_ != 1 || is_worth_copying(k_) ? padded_size(k_) : 0),
        v_copy_size_(is_worth_copying(v_) ? padded_size(v_) : 0) {
    const double products = static_cast<double>(call.input(0).size() + call.output().size()) *
                            static_cast<double>(k_.length());
    if (products >= kMinParallelProducts)
      threads_ = static_cast<int>(std::min<int64_t>(thread_count(call), tasks_));
  }

  size_t scratch_size() const { return threads_ * floats_for_a_thread() * sizeof(float); }

  void operator()(const Call& call) const {
    parallel_tasks(threads_, tasks_, [this, &call](int thread, Tasks& tasks) {
      run(call, tasks, static_cast<float*>(call.scratch()) + thread * floats_for_a_thread());
    });
  }

 private:
  // Rows that lie far apart crowd into a few sets of the cache, which matters if they are reread.
  bool is_worth_copying(const Heads& x) const { return blocks_ > 1 && x.row_stride() > x.size(); }

  static int64_t padded_size(const Heads& x) {
    return (x.length() * x.size() + kFloatsInCacheLine - 1) / kFloatsInCacheLine *
           kFloatsInCacheLine;
  }

  int64_t floats_for_a_thread() const {
    return sizes_.scratch_size() + k_copy_size_ + v_copy_size_;
  }

  void run(const Call& call, Tasks& tasks, float* scratch) const {
    const plugin::Dims all = q_.batch_and_heads();
    const auto input = [&](int index) { return call.input(index).data<const float>(); };
    float* k_copy = scratch + sizes_.scratch_size();
    float* v_copy = k_copy + k_copy_size_;
    const Operand mask = call.input(3);
    AttentionBlock block = sizes_;
    int64_t head = -1;
    while (const std::optional<int64_t> task = tasks.next()) {
      const int64_t first = *task % blocks_ * kAttentionBlockQueries;
      if (head != *task / blocks_) {
        head = *task / blocks_;
        block.k = k_.rows(input(1), all, head);
        block.v = v_.rows(input(2), all, head);
        if (k_copy_size_ > 0) block.k = dense_copy(block.k, k_, k_scale_, k_copy);
        if (v_copy_size_ > 0) block.v = dense_copy(block.v, v_, 1, v_copy);
      }
      block.queries = std::min(kAttentionBlockQueries, q_.length() - first);
      block.q = q_.rows(input(0), all, head, first);
      if (mask && mask.dtype() == TENON_DT_BOOL) {
        block.keep = mask_.rows(mask.data<const bool>(), all, head, first);
      } else if (mask) {
        block.mask = mask_.rows(input(3), all, head, first);
      }
      block.result = result_.rows(call.output().data<float>(), all, head, first);
      attend(block, scratch);
    }
  }

  Heads q_;
  Heads k_;
  Heads v_;
  Heads mask_;
  Heads result_;
  AttentionBlock sizes_;  // what all blocks have in common
  float k_scale_;
  int64_t blocks_;  // in one head
  int64_t tasks_;
  int64_t k_copy_size_;  // 0 if the keys are read in place
  int64_t v_copy_size_;
  int threads_ = 1;
};

template <bool kIsSafe>
struct Attention {
  static Launch bind(const Call& call) {
    const BoundAttention bound(call, kIsSafe);
    return {.run = bound, .scratch_size = bound.scratch_size()};
  }
};

}  // namespace

void add_attention_kernel(Registrar& registrar) {
  for (const char* op : {"Attention", "MaskedAttention"}) {
    registrar.add_kernel<Attention<false>>({.op = op,
                                            .name = "blocked_attention",
                                            .dtype = TENON_DT_FLOAT,
                                            .strided_inputs = kKeysAndValues});
  }
  registrar.add_kernel<Attention<true>>({.op = "SafeAttention",
                                         .name = "blocked_attention",
                                         .dtype = TENON_DT_FLOAT,
                                         .strided_inputs = kKeysAndValues});
}

}  // namespace tenon::cpu
