#include "plugins/cpu/activation.h"

#include <string>

namespace tenon::cpu {

Activation Activation::of(const plugin::Call& call) {
  const std::string_view name = call.has_attr("activation") ? call.text("activation") : "";
  if (name.empty()) return {};
  if (name == "Relu") return {kRelu, 0};
  if (name == "Clip" && call.real("min") <= call.real("max")) {
    return {kClip, static_cast<float>(call.real("min")), static_cast<float>(call.real("max"))};
  }
  if (name == "Gelu") return {kGelu};
  if (name == "GeluTanh") return {kGeluTanh};
  if (name == "Sigmoid") return {kSigmoid};
  if (name == "Swish") return {kSwish};
  if (name == "Tanh") return {kTanh};
  plugin::decline("no epilogue for " + std::string(name));
}

}  // namespace tenon::cpu
