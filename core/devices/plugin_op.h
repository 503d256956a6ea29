// An op that a plugin defines.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/devices/device.h"
#include "core/ops/op_def.h"

namespace tenon {

// Only the names of plugins' ops have one, so they never clash with an op that the core gains.
inline bool has_domain(std::string_view op) { return op.find('.') != std::string_view::npos; }

class PluginOp {
 public:
  // Throws if the definition is not valid.
  explicit PluginOp(const TenonOp& abi);
  PluginOp(const PluginOp&) = delete;
  PluginOp& operator=(const PluginOp&) = delete;

  const OpDef& def() const { return def_; }

  // Whether the input's elements decide the outputs' shapes. They must follow from the symbols.
  bool is_size_input(size_t input) const { return input < 64 && (size_inputs_ >> input & 1) != 0; }

  // Only while the plugin is being loaded.
  void add_host_kernel(Kernel kernel);
  std::span<const Kernel> host_kernels() const { return host_kernels_; }

 private:
  static Types infer(const Node& node);
  // The outputs' types when each dimension and size in the inputs is given as `number(dim)`.
  std::vector<TenonType> ask(const Node& node,
                             const std::function<int64_t(const Dim&)>& number) const;

  OpDef def_;
  int num_outputs_;
  uint64_t size_inputs_;
  decltype(TenonOp::infer) infer_;
  std::vector<Kernel> host_kernels_;
};

}  // namespace tenon
