// What a text model's first run at a new length costs, as a multiple of a repeat. A length can be
// new only once in a process, so each row is the median over several neighbouring lengths.
//
//   bench_new_lengths MODEL THREADS
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "core/error.h"
#include "tenon/tenon.h"

namespace tenon {
namespace {

constexpr int kLengthsPerRow = 7;
constexpr int kRepeats = 9;

double time_run(const Model& model, int64_t length) {
  NamedTensors inputs;
  for (const TensorSpec& input : model.inputs()) {
    inputs[input.name] = unwrap(Tensor::from_values({1, length}, Ints(length, 1)));
  }
  const auto start = std::chrono::steady_clock::now();
  check(model.run(inputs).status());
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(const Model& model) {
  // The very first run also starts the threads and touches the weights.
  for (int i = 0; i < kRepeats; ++i) time_run(model, 2);
  std::puts("| Lengths | Ratio (range) | First ms | Repeat ms |\n|---|---|---|---|");
  // Ascending, so that each new length has to grow the arena too.
  for (const int start : {5, 13, 61, 125, 381}) {
    std::vector<double> firsts;
    std::vector<double> repeats;
    std::vector<double> ratios;
    for (int length = start; length < start + kLengthsPerRow; ++length) {
      firsts.push_back(time_run(model, length));
      std::vector<double> times(kRepeats);
      for (double& time : times) time = time_run(model, length);
      repeats.push_back(median(times));
      ratios.push_back(firsts.back() / repeats.back());
    }
    std::printf("| %d-%d | %.2f (%.2f-%.2f) | %.1f | %.1f |\n", start, start + kLengthsPerRow - 1,
                median(ratios), std::ranges::min(ratios), std::ranges::max(ratios), median(firsts),
                median(repeats));
  }
}

}  // namespace
}  // namespace tenon

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const tenon::Status status = tenon::catching([&] {
    tenon::measure(
        tenon::unwrap(tenon::load(argv[1], {.device = "CPU", .threads = std::atoi(argv[2])})));
  });
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
