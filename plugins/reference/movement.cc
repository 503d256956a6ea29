#include <cstring>
#include <numeric>

#include "plugins/reference/indexing.h"
#include "plugins/reference/numbers.h"

namespace tenon::reference {
namespace {

int bits_of(TenonDType dtype) {
  return dtype == TENON_DT_STRING ? 8 * sizeof(TenonString) : plugin::bit_width(dtype);
}

// Copies elements from an input to the output, whatever their type.
class Mover {
 public:
  Mover(const Call& call, int input)
      : from_(call.input(input).data<char>()),
        to_(call.output().data<char>()),
        bits_(bits_of(call.output().dtype())) {
    plugin::clear_padding(to_, call.output().size(), bits_);
  }

  void move(int64_t from, int64_t to) const {
    if (bits_ < 8)
      return plugin::store_packed(to_, to, bits_, plugin::load_packed(from_, from, bits_));
    std::memcpy(to_ + to * bits_ / 8, from_ + from * bits_ / 8, bits_ / 8);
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
  int bits_;
};

int64_t dot(plugin::Dims a, plugin::Dims b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), int64_t{0});
}

void transpose(const Call& call) {
  Positions strides;
  for (const int64_t axis : call.integers("perm")) strides.push_back(call.input(0).strides()[axis]);
  Mover(call, 0).take(positions(call.output().dims(), strides));
}

void broadcast(const Call& call) {
  Mover(call, 0).take(broadcast_positions(call.input(0).dims(), call.output().dims()));
}

void slice(const Call& call) {
  const plugin::Dims dense = call.input(0).strides();
  Positions strides;
  for (size_t axis = 0; axis < dense.size(); ++axis)
    strides.push_back(dense[axis] * call.integers("steps")[axis]);
  Mover(call, 0).take(
      positions(call.output().dims(), strides, dot(call.integers("starts"), dense)));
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
  Mover(call, 0).put(positions(call.input(0).dims(), strides, dot(call.integers("low"), strides)));
}

void gather(const Call& call) {
  const AxisSplit data(call.input(0).dims(), call.integer("axis"));
  const std::vector<int64_t> indices = read<int64_t>(call.input(1));
  const Mover mover(call, 0);
  int64_t next = 0;
  for (int64_t o = 0; o < data.outer; ++o) {
    for (const int64_t index : indices) {
      const int64_t s = plugin::checked_index(index, data.size);
      for (int64_t i = 0; i < data.inner; ++i) mover.move(data.at(o, s, i), next++);
    }
  }
}

void scatter(const Call& call) {
  const AxisSplit data(call.output().dims(), 0);
  Positions targets;
  for (const int64_t index : read<int64_t>(call.input(1))) {
    const int64_t s = plugin::checked_index(index, data.size);
    for (int64_t i = 0; i < data.inner; ++i) targets.push_back(data.at(0, s, i));
  }
  if (call.text("kind") == "replace") {
    Mover(call, 0).take(positions(call.output().dims(), call.output().strides()));
    return Mover(call, 2).put(targets);
  }
  with_wide_type(call.output().dtype(), [&]<typename T>(T) {
    std::vector<T> result = read<T>(call.input(0));
    const std::vector<T> updates = read<T>(call.input(2));
    const auto combine = combiner<T>(call.text("kind"));
    for (size_t i = 0; i < targets.size(); ++i)
      result[targets[i]] = combine(result[targets[i]], updates[i]);
    write(call.output(), result);
  });
}

void select(const Call& call) {
  const auto sources = [&](int input) {
    return broadcast_positions(call.input(input).dims(), call.output().dims());
  };
  Mover(call, 2).take(sources(2));
  const Positions conditions = sources(0);
  const Positions chosen = sources(1);
  const Mover mover(call, 1);
  for (int64_t i = 0; i < std::ssize(chosen); ++i) {
    if (call.input(0).data<bool>()[conditions[i]]) mover.move(chosen[i], i);
  }
}

void bit_cast(const Call& call) {
  Mover(call, 0).take(positions(call.output().dims(), call.output().strides()));
}

void iota(const Call& call) {
  auto* out = call.output().data<int64_t>();
  std::iota(out, out + call.output().size(), int64_t{0});
}

}  // namespace

void add_movement_kernels(Registrar& registrar) {
  add<transpose, nullptr>(registrar, "Transpose");
  add<broadcast, nullptr>(registrar, "Broadcast");
  add<slice, nullptr>(registrar, "Slice");
  add<concat, nullptr>(registrar, "Concat");
  add<pad, nullptr>(registrar, "Pad");
  add<gather, nullptr>(registrar, "Gather");
  add<scatter, nullptr>(registrar, "Scatter");
  add<select, nullptr>(registrar, "Select");
  add<bit_cast>(registrar, "BitCast");
  add<iota>(registrar, "Iota");
}

}  // namespace tenon::reference
