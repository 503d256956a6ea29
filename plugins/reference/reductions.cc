#include <algorithm>
#include <numeric>

#include "plugins/reference/indexing.h"
#include "plugins/reference/numbers.h"

namespace tenon::reference {
namespace {

void reduce(const Call& call) {
  const Operand out = call.output();
  with_wide_type(out.dtype(), [&]<typename T>(T) {
    const auto combine = combiner<T>(call.text("kind"));
    const std::vector<T> values = read<T>(call.input(0));
    const Positions targets = broadcast_positions(out.dims(), call.input(0).dims());
    std::vector<T> result(out.size(), identity<T>(call.text("kind"), out.dtype()));
    for (size_t i = 0; i < values.size(); ++i)
      result[targets[i]] = combine(result[targets[i]], values[i]);
    write(out, result);
  });
}

void scan(const Call& call) {
  const AxisSplit split(call.output().dims(), call.integer("axis"));
  with_wide_type(call.output().dtype(), [&]<typename T>(T) {
    const auto combine = combiner<T>(call.text("kind"));
    std::vector<T> values = read<T>(call.input(0));
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (i / split.inner % split.size > 0) values[i] = combine(values[i - split.inner], values[i]);
    }
    write(call.output(), values);
  });
}

template <typename T>
void sort_lines(const Call& call, const std::vector<T>& values) {
  const AxisSplit split(call.output().dims(), call.integer("axis"));
  const bool descending = call.flag("descending");
  const auto before = [](T a, T b) {
    if constexpr (std::floating_point<T>) return a < b || (!std::isnan(a) && std::isnan(b));
    return a < b;
  };
  Positions order(split.size);
  for (int64_t o = 0; o < split.outer; ++o) {
    for (int64_t i = 0; i < split.inner; ++i) {
      std::iota(order.begin(), order.end(), int64_t{0});
      std::ranges::stable_sort(order, [&](int64_t x, int64_t y) {
        if (descending) std::swap(x, y);
        return before(values[split.at(o, x, i)], values[split.at(o, y, i)]);
      });
      for (int64_t s = 0; s < split.size; ++s)
        call.output().data<int64_t>()[split.at(o, s, i)] = order[s];
    }
  }
}

void argsort(const Call& call) {
  with_wide_real_type(call.input(0).dtype(),
                      [&]<typename T>(T) { sort_lines(call, read<T>(call.input(0))); });
}

void argsort_strings(const Call& call) {
  std::vector<std::string_view> values;
  for (const TenonString& text : std::span(call.input(0).data<TenonString>(), call.input(0).size()))
    values.emplace_back(text.data, text.size);
  sort_lines(call, values);
}

}  // namespace

void add_reduction_kernels(Registrar& registrar) {
  add<reduce>(registrar, "Reduce");
  add<scan>(registrar, "Scan");
  add<argsort>(registrar, "ArgSort");
  add<argsort_strings, nullptr>(registrar, "ArgSort", TENON_DT_STRING);
}

}  // namespace tenon::reference
