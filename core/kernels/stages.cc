#include "core/kernels/stages.h"

#include <algorithm>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/kernels/string_store.h"
#include "core/loops/lower.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

TenonCall make_call(const KernelChoice& choice, const AbiNode& node,
                    const TenonSettings& settings) {
  return {.struct_size = sizeof(TenonCall),
          .node = node.get(),
          .settings = &settings,
          .user_data = choice.kernel->abi.user_data,
          .device = choice.device->handle()};
}

void check_stage(const Node& node, const KernelChoice& choice, TenonCode code,
                 const TenonError& error) {
  if (code == TENON_OK) return;
  const Status status = plugin_status(code, error);
  fail(status.code(), describe(node), " on ", choice.device->name(), ": ", status.message());
}

bool is_empty(const TensorType& type) { return product(type.shape) == 0; }

bool has_empty_input(const Node& node) {
  return std::ranges::any_of(node.inputs,
                             [](Value input) { return input && is_empty(input.type()); });
}

// What the host can refuse on a kernel's behalf; empty if nothing.
std::string known_objection(const Node& node, const KernelChoice& choice) {
  const TenonKernel& abi = choice.kernel->abi;
  const DType dtype = node.inputs.empty() ? node.types[0].dtype : node.inputs[0].dtype();
  if (abi.dtype != TENON_DT_INVALID && static_cast<DType>(abi.dtype) != dtype) {
    return cat("no kernel for ", name(dtype));
  }
  if (has_operand(node, DType::resource) || has_operand(node, DType::variant)) {
    return "resources and variants can only be passed on, reshaped and copied";
  }
  if (choice.device->has_own_memory() && has_operand(node, DType::string)) {
    return "strings stay in host memory";
  }
  if (!choice.loop && abi.revision < node.op->revision) {
    return cat("the kernel is for revision ", abi.revision, " of the op, not ", node.op->revision);
  }
  // A plugin's op has no other kernel to go to, and none is run where there is nothing to write.
  const bool is_idle = node.op->plugin != nullptr && std::ranges::all_of(node.types, is_empty);
  if ((abi.flags & TENON_KERNEL_EMPTY_INPUTS) == 0 && has_empty_input(node) && !is_idle)
    return "an input is empty";
  const bool last = choice.device->prefers_channels_last();
  if (node.attrs.find("channels_last") != nullptr && node.attr<bool>("channels_last") != last) {
    return "the device uses the other layout";
  }
  return "";
}

Status ask(const Node& node, const KernelChoice& choice) {
  if (const std::string objection = known_objection(node, choice); !objection.empty()) {
    return absl::UnimplementedError(objection);
  }
  if (choice.kernel->abi.accept == nullptr) return absl::OkStatus();
  const AbiNode abi_node(node, choice, nullptr);
  const TenonSettings settings{.struct_size = sizeof settings};
  const TenonCall call = make_call(choice, abi_node, settings);
  TenonError error{};
  const TenonCode code = choice.kernel->abi.accept(&call, &error);
  if (code != TENON_UNIMPLEMENTED) check_stage(node, choice, code, error);
  return plugin_status(code, error);
}

// Keeps the first refusal.
bool any_accepts(const Node& node, std::span<const Kernel> kernels, bool jit, KernelChoice& choice,
                 Status& refusal) {
  return std::ranges::any_of(kernels, [&](const Kernel& kernel) {
    if (!jit && (kernel.abi.flags & TENON_KERNEL_JIT) != 0) return false;
    choice.kernel = &kernel;
    const Status answer = ask(node, choice);
    refusal.Update(answer);
    return answer.ok();
  });
}

}  // namespace

bool KernelChoice::may_fault() const {
  return (kernel->abi.flags & TENON_KERNEL_REPORTS_FAULTS) != 0 && (!loop || loop->can_fault());
}

StatusOr<KernelChoice> offer(const Node& node, const Device& device, bool jit) {
  Status refusal;
  KernelChoice choice{{}, &device};
  const auto accepted_by = [&](std::span<const Kernel> kernels) {
    return any_accepts(node, kernels, jit, choice, refusal);
  };
  const DeviceType& type = device.type();
  if (accepted_by(type.kernels(node.op->name)) || accepted_by(type.kernels(TENON_OP_GRAPH)))
    return choice;
  if (node.op->plugin != nullptr && is_host_device(device) &&
      accepted_by(node.op->plugin->host_kernels()))
    return choice;
  if (!type.kernels(TENON_OP_LOOP).empty()) choice.loop = lower_to_loops(node);
  if (choice.loop && accepted_by(type.kernels(TENON_OP_LOOP))) return choice;
  return refusal.ok() ? absl::UnimplementedError("no kernel") : refusal;
}

StatusOr<KernelChoice> offer_loop(const Node& node, const Device& device,
                                  std::shared_ptr<const LoopProgram> loop) {
  Status refusal;
  KernelChoice choice{{std::move(loop)}, &device};
  if (any_accepts(node, device.type().kernels(TENON_OP_LOOP), true, choice, refusal)) return choice;
  return refusal.ok() ? absl::UnimplementedError("no kernel") : refusal;
}

PreparedKernel::PreparedKernel(const Node& node, const KernelChoice& choice,
                               std::span<const void* const> constants,
                               const TenonSettings& settings)
    : holds_all_(choice.partition != nullptr) {
  if (choice.kernel->abi.prepare == nullptr) return;
  AbiNode abi_node(node, choice, nullptr);
  abi_node.set_constants(constants);
  uint64_t given = 0;
  for (size_t i = 0; i < std::min<size_t>(constants.size(), 64); ++i) {
    if (constants[i] != nullptr) given |= uint64_t{1} << i;
  }
  const TenonCall call = make_call(choice, abi_node, settings);
  TenonError error{};
  check_stage(node, choice, choice.kernel->abi.prepare(&call, &result_, &error), error);
  result_.copied_inputs &= given;
}

PreparedKernel::~PreparedKernel() {
  if (result_.destroy != nullptr) result_.destroy(result_.state);
}

BoundKernel::BoundKernel(const Node& node, const KernelChoice& choice,
                         std::shared_ptr<const PreparedKernel> prepared,
                         const SymbolValues& symbols, const TenonSettings& settings)
    : choice_(choice),
      prepared_(std::move(prepared)),
      abi_node_(node, choice, &symbols),
      settings_(settings),
      call_(make_call(choice, abi_node_, settings_)) {
  call_.prepared = prepared_->state();
  if (const auto bind = choice.kernel->abi.bind) {
    TenonError error{};
    check_stage(node, choice, bind(&call_, &result_, &error), error);
  }
  call_.bound = result_.state;
}

BoundKernel::~BoundKernel() {
  if (result_.destroy != nullptr) result_.destroy(result_.state);
}

void BoundKernel::run(const Node& node, const KernelArguments& arguments) const {
  TenonCall call = call_;
  call.queue = arguments.queue;
  call.inputs = arguments.inputs;
  call.outputs = arguments.outputs;
  call.scratch = arguments.scratch;
  call.fault_word = arguments.fault_word;
  call.fault_id = arguments.fault_id;
  if (arguments.strings != nullptr) {
    call.allocate_string = StringStore::allocate_in;
    call.string_store = arguments.strings;
  }
  TenonError error;  // not zeroed: this is the path of every step
  error.message[0] = '\0';
  check_stage(node, choice_, choice_.kernel->abi.run(&call, &error), error);
}

}  // namespace tenon
