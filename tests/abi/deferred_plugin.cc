// A device that behaves as a strict accelerator would, to expose a host that cuts corners.
//
// A handle is a number, so a host that dereferences one crashes. Nothing happens until the queue is
// waited for, so a missing wait gives stale data. Fresh memory is NaN, and every access is checked
// against its allocation. It has MatMul, Add without broadcasting, and Gather on the first axis.
#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "tenon/plugin/registrar.h"

namespace {

using tenon::plugin::Call;
using tenon::plugin::decline;
using tenon::plugin::guard;
using tenon::plugin::Operand;

constexpr size_t kAlignment = 256;

class Memory {
 public:
  void* allocate(size_t size) {
    const std::lock_guard lock(mutex_);
    blocks_.try_emplace(++last_handle_, size, '\xff');
    return reinterpret_cast<void*>(last_handle_);  // NOLINT(performance-no-int-to-ptr)
  }

  void free(void* handle) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(reinterpret_cast<uintptr_t>(handle));
  }

  template <typename T>
  T* find(TenonMemory memory, size_t count) {
    const std::lock_guard lock(mutex_);
    std::vector<char>& block = blocks_.at(reinterpret_cast<uintptr_t>(memory.handle));
    if (memory.offset % kAlignment != 0 || memory.offset + count * sizeof(T) > block.size()) {
      throw std::out_of_range("a misaligned access, or one past the end of an allocation");
    }
    return reinterpret_cast<T*>(block.data() + memory.offset);
  }

 private:
  std::mutex mutex_;
  uintptr_t last_handle_ = 0;
  std::map<uintptr_t, std::vector<char>> blocks_;
};

using Queue = std::vector<std::function<void()>>;

// What queued work remembers of an operand.
struct Array {
  Array(const Call& call, const Operand& operand)
      : device(static_cast<Memory*>(call.raw().device)),
        memory(operand.memory()),
        size(operand.size()) {}

  template <typename T = float>
  T* data() const {
    return device->find<T>(memory, size);
  }

  Memory* device;
  TenonMemory memory;
  int64_t size;
};

void enqueue(const Call& call, std::function<void()> work) {
  static_cast<Queue*>(call.raw().queue)->push_back(std::move(work));
}

void accept_matmul(const Call& call) {
  if (call.input(1).rank() != 2 || call.flag("transpose_a") || call.flag("transpose_b")) {
    decline("only rows times a plain matrix");
  }
}

void run_matmul(const Call& call) {
  enqueue(call, [a = Array(call, call.input(0)), b = Array(call, call.input(1)),
                 c = Array(call, call.output()), depth = call.input(1).dim(0),
                 columns = call.input(1).dim(1)] {
    const float* left = a.data();
    const float* right = b.data();
    float* out = c.data();
    std::fill_n(out, c.size, 0.0F);
    for (int64_t i = 0; i < a.size; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        out[i / depth * columns + j] += left[i] * right[i % depth * columns + j];
    }
  });
}

// An unknown dimension might be 1 on one side only, but then the host would specialise.
void accept_add(const Call& call) {
  if (!std::ranges::equal(call.input(0).dims(), call.input(1).dims())) decline("no broadcasting");
}

void run_add(const Call& call) {
  enqueue(call, [a = Array(call, call.input(0)), b = Array(call, call.input(1)),
                 c = Array(call, call.output())] {
    std::transform(a.data(), a.data() + a.size, b.data(), c.data(), std::plus());
  });
}

void accept_gather(const Call& call) {
  if (call.integer("axis") != 0 || call.input(1).dtype() != TENON_DT_INT64)
    decline("only rows, by int64");
}

void run_gather(const Call& call) {
  enqueue(call, [table = Array(call, call.input(0)), indices = Array(call, call.input(1)),
                 out = Array(call, call.output()), rows = call.input(0).dim(0),
                 word = call.raw().fault_word, id = call.raw().fault_id] {
    const int64_t length = table.size / rows;
    for (int64_t i = 0; i < indices.size; ++i) {
      const int64_t index = indices.data<int64_t>()[i];
      if (index < -rows || index >= rows) {
        *table.device->find<int32_t>(word, 1) = id;
      } else {
        std::copy_n(table.data() + (index + rows) % rows * length, length, out.data() + i * length);
      }
    }
  });
}

TenonCode enqueue_copy(void* device, void* queue, const TenonCopy* copy, TenonError* error) {
  return guard(error, [&] {
    static_cast<Queue*>(queue)->emplace_back([device, job = *copy] {
      char* place = static_cast<Memory*>(device)->find<char>(job.device, job.size);
      const bool upload = job.kind == TENON_COPY_TO_DEVICE;
      std::memcpy(upload ? place : job.host, upload ? job.host : place, job.size);
    });
  });
}

TenonDeviceType device_type() {
  return {
      .name = "DEFERRED",
      .open = [](void*, int32_t, void** device,
                 TenonError* error) { return guard(error, [&] { *device = new Memory; }); },
      .close = [](void* device) { delete static_cast<Memory*>(device); },
      .alignment = kAlignment,
      .allocate =
          [](void* device, size_t size, void** handle, TenonError* error) {
            return guard(error, [&] { *handle = static_cast<Memory*>(device)->allocate(size); });
          },
      .free = [](void* device, void* handle) { static_cast<Memory*>(device)->free(handle); },
      .copy = enqueue_copy,
      .create_queue = [](void*, void** queue,
                         TenonError* error) { return guard(error, [&] { *queue = new Queue; }); },
      .destroy_queue = [](void*, void* queue) { delete static_cast<Queue*>(queue); },
      .wait =
          [](void*, void* queue, TenonError* error) {
            return guard(error, [&] {
              for (const auto& work : std::exchange(*static_cast<Queue*>(queue), {})) work();
            });
          },
  };
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return guard(error, [&] {
    tenon::plugin::Registrar registrar(host, {.name = "deferred"});
    registrar.add_device_type(device_type());
    registrar.add_function<run_matmul, accept_matmul>({.op = "MatMul", .dtype = TENON_DT_FLOAT});
    registrar.add_function<run_add, accept_add>(
        {.op = "Add", .dtype = TENON_DT_FLOAT, .overwritable_inputs = 3});
    registrar.add_function<run_gather, accept_gather>(
        {.op = "Gather", .dtype = TENON_DT_FLOAT, .flags = TENON_KERNEL_REPORTS_FAULTS});
  });
}
