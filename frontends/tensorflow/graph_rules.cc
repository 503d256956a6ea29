// The ops that hold a graph together: its inputs and constants, identities, calls and assertions.
#include <limits>

#include "core/ops/assertion.h"
#include "core/ops/guarantee.h"
#include "frontends/tensorflow/scope.h"

namespace tenon::tensorflow {
namespace {

Results import_identity(TfNode& n) {
  n.ignore("T");  // a handle or a list may stand for a value of any type
  n.ignore("message");
  return n.input(0);
}

Results import_placeholder(TfNode& /*n*/) { invalid("it is needed, but is not fed"); }

// The linker gives it the value that is fed as a second input.
Results import_placeholder_with_default(TfNode& n) {
  n.ignore("shape");
  const Values inputs = n.any_inputs();
  return inputs.size() > 1 && inputs[1] ? inputs[1] : n.input(0);
}

Results import_call(TfNode& n) {
  for (const char* name : {"f", "Tin", "Tout", "config", "config_proto", "executor_type"})
    n.ignore(name);
  Scope inner(n.graph(), n.scope().context(), n.scope().state(), n.key("/"));
  return inner.run(*n.step().callee("f"), n.any_inputs());
}

Results import_assert(TfNode& n) {
  if (n.input(0).rank() != 0)
    invalid("expected bool[] for the condition, got ", to_string(n.input(0).type()));
  add_assert(n.input(0), "assertion failed:", n.any_inputs(1), n.integer("summarize", 3));
  return {};
}

Results import_check_numerics(TfNode& n) {
  const Value x = n.input(0);
  expect_dtype({x}, Domain::kFloats);
  n.require(less(abs(x), scalar_like(x, std::numeric_limits<double>::infinity())),
            cat(n.text("message", ""), " : Tensor had NaN or Inf values"));
  return x;
}

}  // namespace

RuleTable graph_rules() {
  return {
      {"Assert", import_assert},
      {"CheckNumerics", import_check_numerics},
      {"Const", [](TfNode& n) { return n.graph().add_constant(n.required<Tensor>("value")); }},
      {"GuaranteeConst", [](TfNode& n) { return guarantee_const(n.input(0)); }},
      {"Identity", import_identity},
      {"IdentityN", [](TfNode& n) { return n.any_inputs(); }},
      {"LoopCond", import_identity},
      {"NextIteration", import_identity},
      {"NoOp", [](TfNode& /*n*/) { return Results(); }},
      {"PartitionedCall", import_call},
      {"Placeholder", import_placeholder},
      {"PlaceholderV2", import_placeholder},
      {"PlaceholderWithDefault", import_placeholder_with_default},
      {"PreventGradient", import_identity},
      {"RefIdentity", import_identity},
      {"Snapshot", import_identity},
      {"StatefulPartitionedCall", import_call},
      {"StopGradient", import_identity},
  };
}

}  // namespace tenon::tensorflow
