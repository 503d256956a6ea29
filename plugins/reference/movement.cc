#include <cstring>
#include <numeric>

#include "plugins/reference/indexing.h"
#include "plugins/reference/numbers.h"

namespace tenon::reference {
namespace {

// Copies elements from an input to the output, whatever their type.
class Mover {
 public:
  Mover(const Call& call, int input)
      : from_(call.input(input).data<char>()),
        to_(call.output().data<char>()),
        width_(plugin::bit_width(call.output().dtype()) / 8) {}

  void move(int64_t from, int64_t to) const {
    std::memcpy(to_ + to * width_, from_ + from * width_, width_);
  }

  // output[i] = input[sources[i]]
  void take(const Positions& sources) const {
    for (int64_t i = 0; i < std::ssize(sources); ++i) move(sources[i], i);
  }

  // output[targets[i]] = input[i]
  void put(const Positions& targets) const {
    for (int64_t i = 0; i < std::ssize(targets); ++i) move(i, targets[i]);
  }

 private:
  const char* from_;
  char* to_;
  int64_t width_;
};

int64_t dot(plugin::Dims a, plugin::Dims b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), int64_t{0});
}

void transpose(const Call& call) {
  Positions strides;
  for (const int64_t axis : call.ints("perm")) strides.push_back(call.input(0).strides()[axis]);
  Mover(call, 0).take(positions(call.output().dims(), strides));
}

void broadcast(const Call& call) {
  Mover(call, 0).take(broadcast_positions(call.input(0).dims(), call.output().dims()));
}

void slice(const Call& call) {
  const plugin::Dims dense = call.input(0).strides();
  Positions strides;
  for (size_t axis = 0; axis < dense.size(); ++axis)
    strides.push_back(dense[axis] * call.ints("steps")[axis]);
  Mover(call, 0).take(positions(call.output().dims(), strides, dot(call.ints("starts"), dense)));
}

void concat(const Call& call) {
  const int64_t axis = call.integer("axis");
  const plugin::Dims strides = call.output().strides();
  int64_t start = 0;
  for (int i = 0; i < call.num_inputs(); ++i) {
    Mover(call, i).put(positions(call.input(i).dims(), strides, start * strides[axis]));
    start += call.input(i).dim(axis);
  }
}

void pad(const Call& call) {
  const plugin::Dims strides = call.output().strides();
  Mover(call, 1).take(Positions(call.output().size(), 0));
  Mover(call, 0).put(positions(call.input(0).dims(), strides, dot(call.ints("low"), strides)));
}

void gather(const Call& call) {
  const AxisSplit data(call.input(0).dims(), call.integer("axis"));
  const std::vector<int64_t> indices = read<int64_t>(call.input(1));
  const Mover mover(call, 0);
  int64_t next = 0;
  for (int64_t o = 0; o < data.outer; ++o) {
    for (const int64_t index : indices) {
      const int64_t s = checked_index(index, data.size);
      for (int64_t i = 0; i < data.inner; ++i) mover.move(data.at(o, s, i), next++);
    }
  }
}

void scatter(const Call& call) {
  const AxisSplit data(call.output().dims(), 0);
  Positions targets;
  for (const int64_t index : read<int64_t>(call.input(1))) {
    const int64_t s = checked_index(index, data.size);
    for (int64_t i = 0; i < data.inner; ++i) targets.push_back(data.at(0, s, i));
  }
  with_wide_type(call.output().dtype(), [&]<typename T>(T) {
    std::vector<T> result = read<T>(call.input(0));
    const std::vector<T> updates = read<T>(call.input(2));
    const std::string_view kind = call.text("kind");
    const auto combine = kind == "replace" ? [](T, T update) { return update; } : combiner<T>(kind);
    for (size_t i = 0; i < targets.size(); ++i)
      result[targets[i]] = combine(result[targets[i]], updates[i]);
    write(call.output(), result);
  });
}

void iota(const Call& call) {
  auto* out = call.output().data<int64_t>();
  std::iota(out, out + call.output().size(), int64_t{0});
}

}  // namespace

void add_movement_kernels(Registrar& registrar) {
  add<transpose, accept_bytes>(registrar, "Transpose");
  add<broadcast, accept_bytes>(registrar, "Broadcast");
  add<slice, accept_bytes>(registrar, "Slice");
  add<concat, accept_bytes>(registrar, "Concat");
  add<pad, accept_bytes>(registrar, "Pad");
  add<gather, accept_bytes>(registrar, "Gather");
  add<scatter>(registrar, "Scatter");
  add<iota>(registrar, "Iota");
}

}  // namespace tenon::reference
