#include "core/passes/placement.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"
#include "core/passes/rewrite.h"
#include "tenon/config.h"

namespace tenon {
namespace {

// Deeper chains than this are not worth following; they merely run on the device.
constexpr int kMaxShapeArithmeticDepth = 8;
constexpr size_t kMaxIndexWork = 512;

// By levels, since a node may be reached along very many paths.
bool is_shape_arithmetic(const Node& root) {
  const auto small = [](const TensorType& type) {
    return is_static(type.shape) && product(type.shape).value() <= kMaxLiteralSize;
  };
  std::unordered_set<const Node*> level = {&root};
  for (int depth = 0; !level.empty(); ++depth) {
    for (const Node* node : std::exchange(level, {})) {
      if (node->is_constant || node->op->name == "Sizes") continue;
      if (depth == kMaxShapeArithmeticDepth || node->inputs.empty() || node->op->has(kRunTime) ||
          !std::ranges::all_of(node->types, small)) {
        return false;
      }
      for (const Value input : node->inputs) {
        if (input) level.insert(&input.node());
      }
    }
  }
  return true;
}

bool is_host_work(const Kernel& kernel) { return (kernel.abi.flags & TENON_KERNEL_HOST_WORK) != 0; }

// Whether it only makes indices and flags from others, some of which come from strings or tables:
// the bookkeeping of ragged text, for one.
bool is_index_work_on_text(const Node& root) {
  const auto is_index = [](const TensorType& type) {
    return type.dtype == DType::int64 || type.dtype == DType::int32 || type.dtype == DType::bool_;
  };
  bool has_text = false;
  std::unordered_set<const Node*> seen;
  for (std::vector<const Node*> stack = {&root}; !stack.empty();) {
    const Node& node = *stack.back();
    stack.pop_back();
    if (!std::ranges::all_of(node.types, is_index) || seen.size() > kMaxIndexWork) return false;
    const PluginOp* plugin = node.op->plugin;
    if (has_operand(node, DType::string) ||
        (&node != &root && plugin != nullptr &&
         std::ranges::any_of(plugin->host_kernels(), is_host_work))) {
      has_text = true;
      continue;
    }
    for (const Value input : node.inputs) {
      if (input && !input.is_constant() && seen.insert(&input.node()).second)
        stack.push_back(&input.node());
    }
  }
  return has_text;
}

// The same image op, computed in the other layout.
Value in_other_layout(Value root) {
  const bool last = !root.node().attr<bool>("channels_last");
  const Ints perm = last ? to_channels_last(root.rank()) : to_channels_first(root.rank());
  Values inputs = root.node().inputs;
  inputs[0] = transpose(inputs[0], perm);
  return transpose(rebuild(root, inputs, {{"channels_last", last}}), inverse_permutation(perm));
}

// Builds `make(node)` in a graph of its own, and says whether `test` holds for any of its nodes.
template <typename Make, typename Test>
bool any_part(const Node& node, const Make& make, const Test& test) {
  Graph trial;
  Values inputs;
  for (const Value input : node.inputs) {
    if (!input) {
      inputs.emplace_back();
      continue;
    }
    // An input's dimensions must be plain symbols; these are named for what they stand for.
    TensorType type = input.type();
    for (Dim& dim : type.shape) {
      if (!dim.is_constant()) dim = Dim::symbol(dim.to_string());
    }
    const Value stand_in = trial.add_input("", type);
    inputs.push_back(input.is_constant() ? emit("GuaranteeConst", {stand_in}) : stand_in);
  }
  const Value result = make(trial.add_node(*node.op, inputs, node.attrs)[0]);
  return std::ranges::any_of(ancestors(result), [&](const Node* part) {
    return !part->op->has(kBuiltIn) && !is_shape_arithmetic(*part) && test(*part);
  });
}

Value decomposed(Value root) {
  return root.node().op->decompose(root.node().inputs, root.node().attrs).at(0);
}

bool accepts_in_other_layout(const Device& device, const Node& node) {
  if (!node.op->has(kImage) || node.attr<bool>("channels_last") == device.prefers_channels_last())
    return false;
  return any_part(node, in_other_layout,
                  [&](const Node& part) { return part.op == node.op && offer(part, device).ok(); });
}

bool accepts_a_part(const Device& device, const Node& node) {
  if (node.op->decompose == nullptr) return false;
  return any_part(node, decomposed, [&](const Node& part) {
    return offer(part, device).ok() || accepts_in_other_layout(device, part) ||
           accepts_a_part(device, part);
  });
}

// All that a kernel or a loop program sees of an elementwise node before it is prepared.
std::string form_of(const Node& node) {
  std::string form = cat(node.op->name, node.is_constant ? "!" : "", to_string(node.types));
  for (const Value input : node.inputs) {
    // A program reads an operand that is given twice only once.
    form += cat(" ", std::ranges::find(node.inputs, input) - node.inputs.begin());
    if (input) form.append(input.is_constant() ? "!" : "").append(to_string(input.type()));
  }
  for (const auto& [name, value] : node.attrs) form += " " + identity_key(value);
  return form;
}

void check_precision(const Device& device, DType permitted) {
  if (permitted != DType::float32 && permitted != DType::bfloat16 && permitted != DType::float16)
    invalid("the precision must be float32, bfloat16 or float16, not ", name(permitted));
  const std::string needed = device.text("needs_precision");
  if (needed.empty() || needed == name(permitted)) return;
  fail(StatusCode::kFailedPrecondition, device.name(), " computes only in ", needed,
       ", which is not permitted; load the model with that precision (--precision ",
       needed == "bfloat16" ? "bf16" : "f16", ")");
}

}  // namespace

Placer::Placer(std::vector<const Device*> chain, std::optional<bool> jit_compile, DType precision)
    : chain_(std::move(chain)), jit_compile_(jit_compile), precision_(precision) {
  check_precision(device(), precision);
  if (!must_compile() || compiles_for(device())) return;
  if (!test::is_built_with_xla()) invalid("jit_compile is on, and this build has no compiler");
  const std::string reason = device().text("why_no_xla");
  invalid("jit_compile is on, and ", device().name(),
          " cannot compile: ", reason.empty() ? "it does not advertise xla" : reason);
}

bool Placer::compiles_for(const Device& device) const {
  return jit_compile_.value_or(true) && test::is_built_with_xla() && device.has("xla");
}

Value Placer::open_for_fusion(Value root) const {
  const Node& node = root.node();
  if (!node.op->has(kRowWise) || node.is_constant) return {};
  const StatusOr<Assignment> whole = try_assign(node);
  const bool fuses = whole.ok() && whole->choice.device == &device() && compiles_for(device());
  return fuses ? decomposed(root) : Value();
}

std::span<const Device* const> Placer::devices_for(const Node& node) const {
  const bool skip_first = chain_.size() > 1 && !is_host_device(device()) &&
                          (is_shape_arithmetic(node) || has_operand(node, DType::string) ||
                           is_index_work_on_text(node));
  return std::span(chain_).subspan(skip_first ? 1 : 0);
}

Value Placer::legalize(Value root) const {
  const Node& node = root.node();
  if (node.op->decompose == nullptr) return {};
  for (const Device* device : devices_for(node)) {
    if (offer(node, *device).ok()) return {};
    if (accepts_in_other_layout(*device, node)) return in_other_layout(root);
    if (accepts_a_part(*device, node)) return decomposed(root);
  }
  return decomposed(root);
}

StatusOr<Assignment> Placer::try_assign(const Node& node) const {
  return try_assign(node, devices_for(node));
}

void Placer::try_assign_each(
    std::span<const Node* const> nodes,
    const std::function<void(const Node&, StatusOr<Assignment>)>& take) const {
  std::unordered_map<std::string, Assignment> known;
  for (const Node* node : nodes) {
    const std::span<const Device* const> devices = devices_for(*node);
    const std::string key = node->op->has(kElementwise) ? cat(devices.size(), form_of(*node)) : "";
    if (const auto found = known.find(key); found != known.end()) {
      take(*node, found->second);
      continue;
    }
    StatusOr<Assignment> assignment = try_assign(*node, devices);
    if (!key.empty() && assignment.ok() && assignment->refusal.empty())
      known.emplace(key, *assignment);
    take(*node, std::move(assignment));
  }
}

StatusOr<Assignment> Placer::try_assign_to_host(const Node& node) const {
  return try_assign(node, std::span(chain_).subspan(1));
}

StatusOr<Assignment> Placer::try_assign(const Node& node,
                                        std::span<const Device* const> devices) const {
  Assignment assignment;
  std::vector<std::string> reasons;
  for (const Device* candidate : devices) {
    StatusOr<KernelChoice> choice =
        offer(node, *candidate, !node.is_constant && compiles_for(*candidate));
    if (choice.ok()) {
      assignment.choice = *std::move(choice);
      if (is_host_work(*assignment.choice.kernel)) assignment.refusal.clear();
      assignment.is_fallback = !assignment.refusal.empty() && !is_host_device(device());
      return assignment;
    }
    if (candidate == &device()) assignment.refusal = std::string(choice.status().message());
    reasons.push_back(cat(candidate->name(), ": ", choice.status().message()));
  }
  return absl::UnimplementedError(
      cat("no device can run ", describe(node), " (", join(reasons), ")"));
}

}  // namespace tenon
