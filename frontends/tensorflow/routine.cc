#include "frontends/tensorflow/routine.h"

#include "core/error.h"
#include "core/limits.h"

namespace tenon::tensorflow {
namespace {

using Origins = std::vector<Origin>;

class Walk {
 public:
  explicit Walk(const Visitor& visit) : visit_(visit) {}

  Origins through(const Routine& routine, const Origins& arguments) {
    // For each step, those of its results that it only passes on.
    std::vector<Origins> passed;
    const auto origins_of = [&](const std::vector<Endpoint>& endpoints) {
      Origins origins;
      for (const auto [step, index] : endpoints) {
        const bool is_argument = step == Endpoint::kArgument;
        const Origins& known = is_argument ? arguments : passed[step];
        origins.push_back(index < std::ssize(known)
                              ? known[index]
                              : Origin{is_argument ? nullptr : &routine.steps[step], index});
      }
      return origins;
    };
    for (const Step& step : routine.steps) passed.push_back(take(step, origins_of(step.inputs)));
    return origins_of(routine.results);
  }

 private:
  Origins take(const Step& step, const Origins& inputs) {
    check_limit(Limit::kNodes, ++steps_, "with functions inlined, the number of nodes");
    visit_(step, inputs);
    const std::string& op = step.def.op;
    if (is_call(op)) return through(*step.callee("f"), inputs);
    // A conditional's first input picks the branch.
    const bool picks = !is_while(op) && !inputs.empty();
    for (const auto& [attribute, routines] : step.callees) {
      for (const RoutinePtr& routine : routines)
        through(*routine, {inputs.begin() + (picks ? 1 : 0), inputs.end()});
    }
    if (inputs.empty() || is_while(op) || op == "IdentityN") return inputs;
    if (is_identity(op) || is_assignment(op)) return {inputs[0]};
    if (op == "Switch" || op == "RefSwitch") return {inputs[0], inputs[0]};
    return {};
  }

  const Visitor& visit_;
  int64_t steps_ = 0;
};

}  // namespace

const RoutinePtr& Step::callee(const std::string& attribute) const {
  const auto found = callees.find(attribute);
  if (found == callees.end()) invalid("the attribute '", attribute, "' must name a function");
  return found->second.at(0);
}

bool is_identity(const std::string& op) {
  return op == "Identity" || op == "RefIdentity" || op == "NextIteration";
}

bool is_call(const std::string& op) {
  return op == "StatefulPartitionedCall" || op == "PartitionedCall";
}

bool is_while(const std::string& op) { return op == "While" || op == "StatelessWhile"; }

bool is_variable(const std::string& op) {
  return op == "VarHandleOp" || op == "VariableV2" || op == "Variable";
}

bool is_assignment(const std::string& op) {
  const bool scatters = op.starts_with("Scatter") && op != "ScatterNd";
  return op.starts_with("Assign") || op.starts_with("ResourceScatter") || scatters ||
         op.ends_with("StridedSliceAssign");
}

void walk(const Routine& routine, const Visitor& visit) { Walk(visit).through(routine, {}); }

}  // namespace tenon::tensorflow
