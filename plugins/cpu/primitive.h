// Runs oneDNN's primitives.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <utility>

#include "plugins/cpu/onednn.h"

namespace tenon::cpu {

// Any number of threads may run one at once, each with its own scratch memory.
class Primitive {
 public:
  // A DNNL_ARG_ number and an address. Those with a null address are left out.
  using Arguments = std::initializer_list<std::pair<int, const void*>>;

  explicit Primitive(const dnnl::primitive_desc& description);

  // The primitive that `describe` gives, which may depend only on the node's shapes and attributes
  // and on `variant`. Nodes that are alike share one for as long as any is bound: the layers of a
  // model mostly are, and describing a primitive is the largest cost of a new shape.
  static Primitive shared(const Call& call, const std::function<dnnl::primitive_desc()>& describe,
                          const Sizes& variant = {});

  const dnnl::primitive_desc& description() const { return state_->description; }

  void run(const Call& call, Arguments arguments) const;

  // A launch that calls `body(primitive, call)`. It has `own_scratch` bytes more than the primitive
  // needs, which start at `end_of_scratch`.
  template <typename Body>
  Launch launch(Body body, size_t own_scratch = 0) const {
    return {[self = *this, body = std::move(body)](const Call& call) { body(self, call); },
            state_->scratch_size + own_scratch, description().impl_info_str()};
  }
  void* end_of_scratch(const Call& call) const {
    return static_cast<char*>(call.scratch()) + state_->scratch_size;
  }

 private:
  struct State {
    dnnl::primitive_desc description;
    dnnl::primitive primitive;
    size_t scratch_size;
  };

  explicit Primitive(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace tenon::cpu
