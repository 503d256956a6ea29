// Decides which device runs each node, and in what form.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/kernels/stages.h"

namespace tenon {

struct Fusion;

struct Assignment {
  KernelChoice choice;
  // Why the chosen device did not take the node; empty if it did, or was not asked.
  std::string refusal;
  // Whether the fallback policy applies. It does not between the host's own devices.
  bool is_fallback = false;
  const Fusion* fusion = nullptr;  // if the node stands for one
};

class Placer {
 public:
  // The chosen device, then the host's devices behind it. Throws if it must compile, and cannot, or
  // if it needs a precision that is not permitted.
  explicit Placer(std::vector<const Device*> chain, std::optional<bool> jit_compile = false,
                  DType precision = DType::float32);

  const Device& device() const { return *chain_.front(); }
  std::span<const Device* const> chain() const { return chain_; }
  // Whether the device is given fused regions, and asked for generated code.
  bool compiles_for(const Device& device) const;
  DType precision() const { return precision_; }
  bool must_compile() const { return jit_compile_.value_or(false); }

  // A rule. For the first device that can take `root` or a part of it, gives the node in that
  // device's layout, or its decomposition. Gives nothing if the node can stay as it is.
  Value legalize(Value root) const;

  // A rule. Decomposes a composite that the device's compiler can fuse with its neighbours.
  Value open_for_fusion(Value root) const;

  // The first device that accepts the node as it is. The error has each device's reason.
  StatusOr<Assignment> try_assign(const Node& node) const;
  // The same for each node. Elementwise nodes that are alike share one answer, and one loop
  // program.
  void try_assign_each(std::span<const Node* const> nodes,
                       const std::function<void(const Node&, StatusOr<Assignment>)>& take) const;
  // As `try_assign`, without the chosen device.
  StatusOr<Assignment> try_assign_to_host(const Node& node) const;

 private:
  // Constant work, arithmetic on shapes and strings stay on the host.
  std::span<const Device* const> devices_for(const Node& node) const;
  StatusOr<Assignment> try_assign(const Node& node, std::span<const Device* const> devices) const;

  std::vector<const Device*> chain_;
  std::optional<bool> jit_compile_;
  DType precision_;
};

}  // namespace tenon
