// The most that this machine does on some threads: float32 multiply-adds on registers, and reads
// from memory. Each figure is the best of many short passes, since the machine may be shared.
//
//   bench_peak THREADS
#include <immintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <span>
#include <thread>
#include <vector>

namespace {

constexpr int kPasses = 15;
// More than the units times their latency, and few enough for 16 registers.
constexpr int kSums = 12;
constexpr int64_t kSteps = 2'000'000;
// Far more than a last-level cache.
constexpr size_t kBytes = size_t{768} << 20;

// Each of these gives the operations that it has done. The assembly keeps the compiler from
// folding or dropping them.

[[gnu::target("avx512f")]] double multiply_avx512() {
  const __m512 factor = _mm512_setzero_ps();
  __m512 sums[kSums] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (__m512& sum : sums) asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(factor));
  }
  return 2.0 * 16 * kSums * kSteps;
}

[[gnu::target("avx2,fma")]] double multiply_avx2() {
  const __m256 factor = _mm256_setzero_ps();
  __m256 sums[kSums] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (__m256& sum : sums) asm volatile("vfmadd231ps %1, %1, %0" : "+x"(sum) : "x"(factor));
  }
  return 2.0 * 8 * kSums * kSteps;
}

// A word of each cache line, which brings in all of it. Several streams keep more lines in flight.
double read(std::span<const uint64_t> words, size_t streams) {
  const size_t length = words.size() / streams;
  uint64_t sum = 0;
  for (size_t i = 0; i < length; i += 8) {
    for (size_t stream = 0; stream < streams; ++stream) sum += words[stream * length + i];
  }
  asm volatile("" : : "r"(sum));
  return static_cast<double>(length * streams * sizeof(uint64_t));
}

// In billions a second. `work(thread)` gives the amount that it has done.
double best_rate(int threads, int passes, const std::function<double(int)>& work) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> amounts(threads);
  std::vector<Clock::time_point> marks;
  marks.reserve(passes + 1);
  std::barrier together(threads, [&]() noexcept { marks.push_back(Clock::now()); });
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    team.emplace_back([&, thread] {
      together.arrive_and_wait();
      for (int pass = 0; pass < passes; ++pass) {
        amounts[thread] = work(thread);
        together.arrive_and_wait();
      }
    });
  }
  team.clear();
  Clock::duration least = Clock::duration::max();
  for (int pass = 0; pass < passes; ++pass) least = std::min(least, marks[pass + 1] - marks[pass]);
  return amounts[0] * threads / std::chrono::duration<double, std::nano>(least).count();
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc == 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (threads < 1 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    std::fputs("usage: bench_peak THREADS, on a processor with AVX2\n", stderr);
    return 2;
  }
  const auto multiply = __builtin_cpu_supports("avx512f") ? multiply_avx512 : multiply_avx2;
  const double arithmetic = best_rate(threads, 4 * kPasses, [&](int) { return multiply(); });

  void* const mapped =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    std::perror("bench_peak");
    return 1;
  }
  madvise(mapped, kBytes, MADV_HUGEPAGE);
  const std::span memory(static_cast<uint64_t*>(mapped), kBytes / sizeof(uint64_t));
  std::ranges::fill(memory, 1);
  const size_t share = memory.size() / threads;
  double traffic = 0;
  for (const size_t streams : {1, 3, 7}) {
    const auto pass = [&](int thread) {
      return read(memory.subspan(thread * share, share), streams);
    };
    traffic = std::max(traffic, best_rate(threads, kPasses / 3, pass));
  }
  std::printf("{\"gflop_per_s\": %.1f, \"gb_per_s\": %.2f}\n", arithmetic, traffic);
}
