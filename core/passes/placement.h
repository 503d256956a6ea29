// Decides which device runs each node, and in what form.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/kernels/stages.h"

namespace tenon {

struct Assignment {
  KernelChoice choice;
  // Why the chosen device did not take the node; empty if it did, or was not asked.
  std::string refusal;
  // Whether the fallback policy applies. It does not between the host's own devices.
  bool is_fallback = false;
};

class Placer {
 public:
  // The chosen device, then the host's devices behind it.
  explicit Placer(std::vector<const Device*> chain) : chain_(std::move(chain)) {}

  const Device& device() const { return *chain_.front(); }

  // A rule. For the first device that can take `root` or a part of it, gives the node in that
  // device's layout, or its decomposition. Gives nothing if the node can stay as it is.
  Value legalize(Value root) const;

  // The first device that accepts the node as it is. The error has each device's reason.
  StatusOr<Assignment> try_assign(const Node& node) const;

 private:
  // Constant work, arithmetic on shapes and strings stay on the host.
  std::span<const Device* const> devices_for(const Node& node) const;

  std::vector<const Device*> chain_;
};

}  // namespace tenon
