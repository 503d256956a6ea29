#include "core/runtime/simple_calls.h"

#include "core/elements.h"
#include "core/error.h"
#include "core/ops/assertion.h"
#include "core/ops/draws.h"
#include "core/ops/op_def.h"
#include "core/ops/sequences.h"
#include "core/ops/strings.h"
#include "core/sequence.h"

namespace tenon {
namespace {

Tensor no_value(const Node& /*node*/, const Operands& /*in*/) { return make_none(); }

Tensor test_value(const Node& /*node*/, const Operands& in) {
  return integer_scalar(DType::bool_, is_none(in[0]) ? 0 : 1);
}

Tensor draw_key(const Node& node, const Operands& /*in*/) {
  return integer_scalar(DType::int64, static_cast<int64_t>(DrawScope::next_key(node)));
}

Tensor convert_text(const Node& node, const Operands& in) {
  return cast_text(in[0], node.types[0].dtype);
}

Tensor assert_true(const Node& node, const Operands& in) {
  run_assert(node, in);
  return integer_scalar(DType::bool_, 1);
}

class SimpleCall final : public Call {
 public:
  SimpleCall(const Node& node, Work work) : node_(node), work_(work) {}

  std::vector<Tensor> run(Operands operands, const CallContext& /*context*/) const override {
    return {work_(node_, operands)};
  }

 private:
  const Node& node_;
  Work work_;
};

}  // namespace

std::shared_ptr<const Call> make_simple_call(const Node& node) {
  std::map<std::string_view, Work> works = sequence_works();
  works.insert({{"None", no_value},
                {"HasValue", test_value},
                {"RandomKey", draw_key},
                {"CastText", convert_text},
                {"Assert", assert_true}});
  return std::make_shared<SimpleCall>(node, works.at(node.op->name));
}

int64_t read_integer(const Tensor& tensor) { return element_as_int(unwrap(tensor.to_host()), 0); }

Tensor integer_scalar(DType dtype, int64_t value) {
  Tensor tensor = unwrap(Tensor::allocate(dtype, {}));
  set_element(tensor, 0, value);
  return tensor;
}

}  // namespace tenon
