// A device with its own memory and a queue, which is right until `faulty.fault=NAME` breaks one
// thing. It has float32 Add without broadcasting, Relu, MatMul, sums of rows and Gather of rows.
// `faulty.assumes_finite=NAMES` sets that capability.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/registrar.h"

namespace {

using tenon::plugin::Call;
using tenon::plugin::decline;
using tenon::plugin::Error;
using tenon::plugin::guard;
using tenon::plugin::Launch;

constexpr int64_t kMemory = int64_t{256} << 20;
// So that the faults which write too far harm nothing but the check's guard bands.
constexpr size_t kSlack = 256;

std::string fault;
std::string assumes_finite;
std::atomic<int64_t> memory_in_use = 0;

bool has(std::string_view name) { return fault == name; }

using Queue = std::vector<std::function<void()>>;

void enqueue(const Call& call, std::function<void()> work) {
  static_cast<Queue*>(call.raw().queue)->push_back(std::move(work));
}

void accept_add(const Call& call) {
  if (!std::ranges::equal(call.input(0).dims(), call.input(1).dims())) decline("no broadcasting");
}

void run_add(const Call& call) {
  if (has("run_fails")) throw Error(TENON_INTERNAL, "the <adder> & its \"carry\" are \x01 broken");
  auto* a = call.input(0).data<float>();
  auto* b = call.input(1).data<float>();
  auto* out = call.output().data<float>();
  if (has("ignored_offset")) out = static_cast<float*>(call.output().memory().handle);
  const auto work = [a, b, out, size = call.output().size()] {
    int64_t end = size;
    if (has("wrong_tail")) end = size / 4 * 4;
    if (has("write_past_end")) end = (size + 3) / 4 * 4;
    if (has("unsafe_in_place")) std::fill_n(out, size, 0.0F);
    for (int64_t i = 0; i < end; ++i) {
      const int64_t from = has("16_bit_index") ? static_cast<uint16_t>(i) : i;
      out[i] = a[from] + b[from];
    }
    if (has("changed_input")) b[0] = 0;
  };
  has("jumps_queue") ? work() : enqueue(call, work);
}

void run_relu(const Call& call) {
  const int rank = call.input(0).rank();
  if (has("crash") && rank == 0) (void)std::raise(SIGSEGV);
  if (has("exits") && rank == 0) _exit(0);
  while (has("hang") && rank == 0) pause();
  if (has("chatter")) (void)std::puts("a plugin may print");
  if (has("leaked_file")) (void)open("/dev/null", O_RDONLY);
  enqueue(call, [x = call.input(0).data<float>(), out = call.output().data<float>(),
                 size = call.output().size()] {
    for (int64_t i = 0; i < size; ++i)
      out[i] = has("lost_nan") ? std::fmax(x[i], 0.0F) : std::max(x[i], 0.0F);
  });
}

float to_tf32(float value) {
  if (!std::isfinite(value)) return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~uint32_t{0x1fff});
}

struct MatMul {
  static void accept(const Call& call) {
    if (call.output().rank() > 3 || call.input(1).rank() != 2 || call.flag("transpose_a"))
      decline("only rows times a matrix");
  }

  explicit MatMul(const Call& call) {
    if (has("leak")) lost = new std::array<char, 100>;
    given = static_cast<const float*>(call.input(1).constant());
    if (given != nullptr) weights.assign(given, given + call.input(1).size());
  }

  uint64_t restorable_inputs() const { return given != nullptr ? 1 << 1 : 0; }
  void restore(int /*input*/, void* values) const {
    auto* const out = static_cast<float*>(values);
    std::copy_n(has("restores_from_host") ? given : weights.data(), weights.size(), out);
    if (has("restores_no_sign") && out[0] == 0) out[0] = 0;
    if (has("restores_too_much")) out[weights.size()] = 0;
  }

  Launch bind(const Call& call) const {
    const bool permitted = call.settings().tf32 != 0;
    const bool tf32 = permitted || has("tf32_when_forbidden") || (has("sticky_tf32") && had_tf32);
    had_tf32 = had_tf32 || permitted;
    const int64_t depth = call.input(0).dim(-1);
    const bool transposed = call.flag("transpose_b") && !has("ignored_attribute");
    const char* precision = has("bfloat16_unasked") ? "bfloat16" : (permitted ? "tf32" : "");
    return {.run = [=](const Call& step) { run(step, transposed, tf32); },
            .scratch_size = (depth - (has("small_scratch") && depth > 0 ? 1 : 0)) * sizeof(float),
            .precision = precision};
  }

  // The scratch holds one row of the left operand.
  static void run(const Call& call, bool transposed, bool tf32) {
    const int64_t depth = call.input(0).dim(-1);
    const tenon::plugin::Dims strides = call.input(0).strides();
    const int64_t stride = has("ignored_strides") ? depth : strides[strides.size() - 2];
    enqueue(call,
            [=, a = call.input(0).data<float>(), b = call.input(1).data<float>(),
             out = call.output().data<float>(), row = static_cast<float*>(call.scratch()),
             rows = call.output().size() / call.output().dim(-1), columns = call.output().dim(-1),
             height = call.output().dim(-2), batch_stride = strides[0]] {
              if (depth == 0 && has("empty_input")) return;
              const auto rounded = [&](float value) { return tf32 ? to_tf32(value) : value; };
              for (int64_t i = 0; i < rows; ++i) {
                const float* first = a + i / height * batch_stride + i % height * stride;
                std::transform(first, first + depth, row, rounded);
                for (int64_t j = 0; j < columns; ++j) {
                  float sum = 0;
                  for (int64_t k = 0; k < depth; ++k)
                    sum += row[k] * rounded(b[transposed ? j * depth + k : k * columns + j]);
                  out[i * columns + j] = sum;
                }
              }
            });
  }

  const float* given;
  std::vector<float> weights;
  static inline void* volatile lost = nullptr;
  mutable std::atomic<bool> had_tf32 = false;
};

void accept_sum(const Call& call) {
  const tenon::plugin::Dims axes = call.integers("axes");
  if (call.text("kind") != "sum" || axes.size() != 1 || axes[0] != call.input(0).rank() - 1)
    decline("only sums of rows");
}

void run_sum(const Call& call) {
  static std::atomic<int64_t> runs = 0;
  static std::atomic<float> shared_total = 0;
  enqueue(call, [x = call.input(0).data<float>(), out = call.output().data<float>(),
                 rows = call.output().size(), length = call.input(0).dim(-1),
                 first = has("false_determinism") ? ++runs : 0] {
    for (int64_t i = 0; i < rows; ++i) {
      out[i] = 0;
      for (int64_t j = 0; j < length; ++j) out[i] += x[i * length + (first + j) % length];
    }
    if (!has("race")) return;
    shared_total = out[0];
    usleep(2000);
    out[0] = shared_total;
  });
}

void accept_gather(const Call& call) {
  if (call.integer("axis") != 0 || call.input(1).dtype() != TENON_DT_INT64)
    decline("only rows, by int64");
}

void run_gather(const Call& call) {
  enqueue(call, [table = call.input(0).data<float>(), indices = call.input(1).data<int64_t>(),
                 out = call.output().data<float>(), rows = call.input(0).dim(0),
                 count = call.input(1).size(), length = call.output().size() / call.input(1).size(),
                 word = static_cast<int32_t*>(tenon_address(call.raw().fault_word)),
                 id = call.raw().fault_id] {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = has("32_bit_index") ? static_cast<int32_t>(indices[i]) : indices[i];
      if (index >= -rows && index < rows) {
        std::copy_n(table + (index + rows) % rows * length, length, out + i * length);
      } else if (!has("unreported_index")) {
        *word = id;
      }
    }
  });
}

// A block keeps its size before its start.
TenonCode allocate(void* /*device*/, size_t size, void** handle, TenonError* error) {
  if (memory_in_use + size > kMemory) {
    if (has("unchecked_allocation")) return TENON_OK;
    return tenon_fail(error, TENON_RESOURCE_EXHAUSTED, "out of memory");
  }
  return guard(error, [&] {
    auto* block = new size_t[(size + kSlack) / sizeof(size_t)];
    block[0] = size;
    memory_in_use += static_cast<int64_t>(size);
    *handle = block + 1;
  });
}

void free_block(void* /*device*/, void* handle) {
  const size_t* block = static_cast<size_t*>(handle) - 1;
  if (!has("leaked_device_memory")) memory_in_use -= static_cast<int64_t>(block[0]);
  delete[] block;
}

TenonCode enqueue_copy(void* /*device*/, void* queue, const TenonCopy* copy, TenonError* error) {
  return guard(error, [&] {
    static_cast<Queue*>(queue)->emplace_back([job = *copy] {
      if (job.kind == TENON_COPY_TO_HOST) {
        std::memcpy(job.host, tenon_address(job.device), job.size);
        return;
      }
      std::memcpy(tenon_address(job.device), job.host, job.size);
      if (has("padded_upload"))
        std::memset(static_cast<char*>(tenon_address(job.device)) + job.size, 0, -job.size % 4);
    });
  });
}

TenonCode wait(void* /*device*/, void* handle, TenonError* error) {
  return guard(error, [&] {
    Queue work = std::exchange(*static_cast<Queue*>(handle), {});
    // It returns while the last of several is still to be done.
    if (has("missing_wait") && work.size() > 1) work.pop_back();
    for (const auto& item : work) item();
  });
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 1) return tenon_fail(error, TENON_NOT_FOUND, "there are two");
  if (has("crash_at_start")) std::abort();
  return guard(error, [&] {
    tenon::plugin::Capabilities capabilities;
    if (!assumes_finite.empty()) capabilities.text("assumes_finite", assumes_finite);
    capabilities.flag("tf32", true)
        .flag("determinism", true)
        .integer("memory", kMemory)
        .describe("faults on request", info);
  });
}

TenonCode set_option(const char* key, const char* value, TenonError* error) {
  const std::string_view name = key;
  if (name != "fault" && name != "assumes_finite")
    return tenon_fail(error, TENON_INVALID_ARGUMENT, "there is no such option");
  (name == "fault" ? fault : assumes_finite) = value;
  if (has("crash_at_exit")) (void)std::atexit(std::abort);
  return TENON_OK;
}

void accept_nothing(const Call& /*call*/) { decline("never"); }

TenonCode copy_within(void* /*device*/, void* queue, TenonMemory to, TenonMemory from, size_t size,
                      TenonError* error) {
  if (has("copy_from_start")) from.offset = 0;
  return guard(error, [&] {
    static_cast<Queue*>(queue)->emplace_back(
        [=] { std::memcpy(tenon_address(to), tenon_address(from), size); });
  });
}

// What was queued before the recording began.
thread_local Queue set_aside;

TenonCode replay(void* /*device*/, void* queue, void* recording, TenonError* error) {
  return guard(error, [&] {
    const Queue& work = *static_cast<Queue*>(recording);
    std::copy(work.begin(), work.end() - (has("short_replay") ? 1 : 0),
              std::back_inserter(*static_cast<Queue*>(queue)));
  });
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return guard(error, [&] {
    tenon::plugin::Registrar registrar(host, {.name = "faulty", .set_option = set_option});
    registrar.add_device_type({
        .name = "FAULTY",
        .describe = describe,
        .allocate = allocate,
        .free = free_block,
        .copy = enqueue_copy,
        .create_queue = [](void*, void** queue,
                           TenonError* why) { return guard(why, [&] { *queue = new Queue; }); },
        .destroy_queue = [](void*, void* queue) { delete static_cast<Queue*>(queue); },
        .wait = wait,
        .copy_within = copy_within,
        .begin_recording =
            [](void*, void* queue, TenonError* why) {
              return guard(why, [&] { static_cast<Queue*>(queue)->swap(set_aside); });
            },
        .end_recording =
            [](void*, void* queue, void** recording, TenonError* why) {
              return guard(why, [&] {
                *recording = new Queue(
                    std::exchange(*static_cast<Queue*>(queue), std::exchange(set_aside, {})));
              });
            },
        .replay = replay,
        .destroy_recording = [](void*, void* recording) { delete static_cast<Queue*>(recording); },
    });
    constexpr TenonDType kFloat = TENON_DT_FLOAT;
    registrar.add_function<run_add, accept_add>(
        {.op = "Add", .dtype = kFloat, .overwritable_inputs = 3});
    registrar.add_function<run_relu>({.op = "Relu", .dtype = kFloat});
    registrar.add_function<run_relu, accept_nothing>({.op = "Abs", .name = "shy", .dtype = kFloat});
    registrar.add_kernel<MatMul>({.op = "MatMul",
                                  .dtype = kFloat,
                                  .flags = TENON_KERNEL_EMPTY_INPUTS | TENON_KERNEL_USES_TF32,
                                  .strided_inputs = 1});
    registrar.add_function<run_sum, accept_sum>({.op = "Reduce", .dtype = kFloat});
    registrar.add_function<run_gather, accept_gather>(
        {.op = "Gather", .dtype = kFloat, .flags = TENON_KERNEL_REPORTS_FAULTS});
  });
}
