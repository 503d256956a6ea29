// The two kernels for loop programs. Both walk tiles; one calls routines, and the other calls code
// that it has generated for all that it can.
#include <functional>
#include <memory>
#include <string>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/jit/compiler.h"
#include "plugins/cpu/kernels.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/walker.h"

namespace tenon::cpu {
namespace {

class Evaluator {
 public:
  static void accept(const Call& call) { (void)Schedule(*call.node().loop); }

  explicit Evaluator(const Call& call) : schedule_(*call.node().loop) {}

  Launch bind(const Call& call) const {
    Geometry geometry(schedule_, *call.node().loop, call.node().loop_params, thread_count(call));
    const int64_t thread_bytes = Walker::scratch_size(schedule_, geometry);
    const auto scratch_size = static_cast<size_t>(geometry.threads * thread_bytes);
    auto run = [this, geometry = std::move(geometry), thread_bytes](const Call& step) {
      const auto walk = [&](int thread, int64_t begin, int64_t end) {
        auto* const scratch = static_cast<std::byte*>(step.scratch()) + thread * thread_bytes;
        Walker(schedule_, geometry, step, scratch).run(begin, end);
      };
      parallel_for(geometry.threads, geometry.num_tasks, std::ref(walk));
    };
    return {std::move(run), scratch_size, algorithm_};
  }

 protected:
  Schedule schedule_;
  std::string algorithm_ = std::string(name_of(chosen_instruction_set())) + " routines";
};

#if TENON_WITH_XLA
class Compiler : public Evaluator {
 public:
  explicit Compiler(const Call& call) : Evaluator(call) {
    const InstructionSet set = chosen_instruction_set();
    try {
      code_ = compile(schedule_, set);
    } catch (const plugin::Error& error) {
      if (error.code() != TENON_PERMISSION_DENIED) throw;
      if (call.settings().must_compile != 0)
        throw plugin::Error(TENON_INVALID_ARGUMENT, error.what());
    }
    if (code_) algorithm_ = std::string(name_of(set)) + " code";
  }

  plugin::GeneratedCode generated_code() const {
    return code_ ? plugin::GeneratedCode{"x86-64.bin", code_->bytes()} : plugin::GeneratedCode();
  }

 private:
  std::unique_ptr<CodePages> code_;
};
#endif

}  // namespace

void add_loop_kernels(Registrar& registrar) {
  TenonKernel kernel{.op = TENON_OP_LOOP,
                     .name = "loop_evaluator",
                     .flags = TENON_KERNEL_EMPTY_INPUTS,
                     .overwritable_inputs = ~uint64_t{0}};
  registrar.add_kernel<Evaluator>(kernel);
#if TENON_WITH_XLA
  kernel.name = "loop_compiler";
  kernel.priority = 1;
  kernel.flags |= TENON_KERNEL_JIT;
  registrar.add_kernel<Compiler>(kernel);
#endif
}

}  // namespace tenon::cpu
