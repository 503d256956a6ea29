// The primitives that are no loop programs: each step depends on those before it, or on the data.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/routines.h"
#include "plugins/cpu/threads.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

// A thread is not worth waking for fewer elements.
constexpr int64_t kElementsPerThread = 1 << 14;

// The first input as lines along the attribute `axis`.
struct Lines {
  explicit Lines(const Call& call) {
    const plugin::Dims dims = call.input(0).dims();
    const int64_t axis = call.integer("axis");
    length = dims[axis];
    stride = plugin::product(dims.subspan(axis + 1));
    count = plugin::product(dims.first(axis)) * stride;
    threads = static_cast<int>(std::clamp<int64_t>(
        std::min(count, count * length / kElementsPerThread), 1, thread_count(call)));
  }

  // Where a line starts in a tensor that has `size` elements along the axis.
  int64_t start(int64_t line, int64_t size) const {
    return line / stride * size * stride + line % stride;
  }

  int64_t length;
  int64_t stride;
  int64_t count;
  int threads;
};

int64_t element_bytes(const Operand& tensor) { return plugin::bit_width(tensor.dtype()) / 8; }

void accept_whole_bytes(const Call& call) {
  if (element_bytes(call.output()) == 0) plugin::decline_type(call.output().dtype());
}

void accept_scalars(const Call& call) {
  const TenonDType dtype = call.input(0).dtype();
  if (!plugin::visit_scalar_type(dtype, [](auto /*zero*/) {})) plugin::decline_type(dtype);
}

void copy_input(const Call& call) {
  if (call.output().data() == call.input(0).data()) return;
  std::memcpy(call.output().data(), call.input(0).data(),
              call.output().size() * element_bytes(call.output()));
}

// The instruction for the attribute `kind`.
TenonLoopOp combining_op(const Call& call) {
  const std::string_view kind = call.text("kind");
  if (kind == "sum") return TENON_LOOP_ADD;
  if (kind == "prod") return TENON_LOOP_MUL;
  return kind == "min" ? TENON_LOOP_MIN : TENON_LOOP_MAX;
}

struct Scatter {
  static void accept(const Call& call) {
    accept_whole_bytes(call);
    if (call.text("kind") != "replace" && combiner(call) == nullptr)
      plugin::decline_type(call.output().dtype());
  }

  static Routine combiner(const Call& call) {
    if (call.text("kind") == "replace") return nullptr;
    return find_portable_routine(combining_op(call), call.output().dtype(), call.output().dtype());
  }

  static Launch bind(const Call& call) {
    const auto run = call.input(1).dtype() == TENON_DT_INT32 ? update<int32_t> : update<int64_t>;
    return {[run, combine = combiner(call)](const Call& step) { run(step, combine); }};
  }

  // In order, since two updates may be to one row.
  template <typename Index>
  static void update(const Call& call, Routine combine) {
    copy_input(call);
    const int64_t rows = call.output().dim(0);
    const int64_t length = call.output().size() / rows;
    const int64_t bytes = length * element_bytes(call.output());
    auto* const out = call.output().data<std::byte>();
    const auto* from = call.input(2).data<std::byte>();
    for (const int64_t index : std::span(call.input(1).data<Index>(), call.input(1).size())) {
      std::byte* const row = out + plugin::checked_index(index, rows) * bytes;
      if (combine != nullptr) {
        combine(std::array<const void*, 2>{row, from}.data(), row, length);
      } else {
        std::memcpy(row, from, bytes);
      }
      from += bytes;
    }
  }
};

struct Scan {
  static void accept(const Call& call) {
    if (find_scan(combining_op(call), call.output().dtype()) == nullptr)
      plugin::decline_type(call.output().dtype());
  }

  static Launch bind(const Call& call) {
    const Lines lines(call);
    const ScanRoutine scan = find_scan(combining_op(call), call.output().dtype());
    return {[lines, scan](const Call& step) {
      const auto scan_lines = [&](int /*thread*/, int64_t line, int64_t end) {
        while (line < end) {
          const int64_t offset = lines.start(line, lines.length) * element_bytes(step.output());
          const int64_t width =
              std::min({kMaxScanWidth, end - line, lines.stride - line % lines.stride});
          scan(step.input(0).data<std::byte>() + offset, step.output().data<std::byte>() + offset,
               lines.length, lines.stride, width);
          line += width;
        }
      };
      parallel_for(lines.threads, lines.count, std::ref(scan_lines));
    }};
  }
};

// An unsigned number that is in the order of `value`. NaN is the largest, and the zeros are equal.
template <typename T>
uint64_t sort_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  } else {
    const double real = static_cast<double>(value) + 0.0;
    const auto bits = std::bit_cast<uint64_t>(real);
    return std::isnan(real) ? ~uint64_t{0} : bits ^ (std::signbit(real) ? ~uint64_t{0} : kSign);
  }
}

// ArgSort and ArgTop. Each element goes with its position, so that no two are equal.
struct Sort {
  using Entry = std::pair<uint64_t, int64_t>;

  static void accept(const Call& call) { accept_scalars(call); }

  static Launch bind(const Call& call) {
    const Lines lines(call);
    const int64_t wanted = call.output().dim(call.integer("axis"));
    const int64_t room = std::min(lines.length, 2 * wanted + 16);
    const uint64_t flip = call.flag("descending") ? ~uint64_t{0} : 0;
    const auto run = [=](const Call& step) {
      const auto sort_lines = [&](int thread, int64_t begin, int64_t end) {
        const std::span entries(static_cast<Entry*>(step.scratch()) + thread * room, room);
        for (int64_t line = begin; line < end; ++line) {
          int64_t found = 0;
          plugin::visit_scalar_type(step.input(0).dtype(), [&]<typename T>(T) {
            const T* values = step.input(0).data<T>() + lines.start(line, lines.length);
            found = collect(values, lines, flip, wanted, entries);
          });
          std::sort(entries.data(), entries.data() + found);
          int64_t* const out = step.output().data<int64_t>() + lines.start(line, wanted);
          for (int64_t i = 0; i < wanted; ++i) out[i * lines.stride] = entries[i].second;
        }
      };
      parallel_for(lines.threads, lines.count, std::ref(sort_lines));
    };
    return {run, lines.threads * room * sizeof(Entry)};
  }

  // Fills `entries` with candidates among which are the `wanted` first, and gives their number.
  // Whenever it is full the worse part goes, and sets a bar that most of the rest do not reach.
  template <typename T>
  static int64_t collect(const T* values, const Lines lines, uint64_t flip, int64_t wanted,
                         std::span<Entry> entries) {
    int64_t found = 0;
    uint64_t bar = ~uint64_t{0};
    for (int64_t i = 0; i < lines.length; ++i) {
      const uint64_t key = sort_key(values[i * lines.stride]) ^ flip;
      if (key > bar) continue;
      if (found == std::ssize(entries)) {
        std::nth_element(entries.data(), entries.data() + wanted - 1, entries.data() + found);
        bar = entries[wanted - 1].first;
        found = wanted;
      }
      entries[found++] = {key, i};
    }
    return found;
  }
};

}  // namespace

void add_indexing_kernels(Registrar& registrar) {
  registrar.add_kernel<Scatter>({.op = "Scatter",
                                 .name = "scatter",
                                 .flags = TENON_KERNEL_EMPTY_INPUTS,
                                 .overwritable_inputs = 1});
  registrar.add_kernel<Scan>({.op = "Scan", .name = "scan", .overwritable_inputs = 1});
  registrar.add_kernel<Sort>({.op = "ArgSort", .name = "sort"});
  registrar.add_kernel<Sort>({.op = "ArgTop", .name = "partial_sort"});
  registrar.add_function<copy_input, accept_whole_bytes>({.op = "BitCast", .name = "copy"});
}

}  // namespace tenon::cpu
