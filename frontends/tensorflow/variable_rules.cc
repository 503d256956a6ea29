// Variables, of both kinds. An assignment only changes which value the scope holds.
#include "core/ops/control.h"
#include "core/ops/indices.h"
#include "frontends/tensorflow/scope.h"

namespace tenon::tensorflow {
namespace {

// Gives the variable's new value from the node, whose first input is its handle.
using Update = std::function<Value(TfNode& n, const Variable& variable)>;

Results import_handle(TfNode& n) {
  for (const char* name : {"dtype", "shape", "debug_name", "allowed_devices"}) n.ignore(name);
  return n.handle([&] { return std::make_shared<Variable>(n.def()); });
}

Results import_is_initialized(TfNode& n) {
  n.ignore("dtype");
  return bool_value(n.graph(), static_cast<bool>(n.scope().find(*n.resource<Variable>(0))));
}

Value read(TfNode& n) { return n.scope().read(*n.resource<Variable>(0)); }

Results import_shape(TfNode& n) {
  const Value x = read(n);
  return n.graph().add_sizes({n.dtype("out_type", DType::int32), {x.rank()}}, x.shape());
}

// The result of another op, which takes the variable's value in place of its handle, the node's
// other inputs and then `more`.
Value on_value(TfNode& n, NodeDef def, const Values& more = {}) {
  Values inputs = n.any_inputs(1);
  inputs.insert(inputs.begin(), read(n));
  inputs.insert(inputs.end(), more.begin(), more.end());
  def.name = n.def().name;
  const Rule* const rule = &all_rules().at(def.op);
  return n.scope().apply({std::move(def), rule}, inputs).at(0);
}

// The same with the node's attributes, for that op to read or refuse.
Value delegated(TfNode& n, const char* op) {
  NodeDef def{.op = op, .attributes = n.def().attributes};
  for (const auto& [name, value] : def.attributes) n.ignore(name);
  def.attributes.erase("use_locking");
  return on_value(n, std::move(def));
}

Results import_gather(TfNode& n) {
  n.ignore("validate_indices");
  const int64_t batch = n.integer("batch_dims", 0);
  const int64_t axis = batch < 0 ? batch + n.input(1).rank() : batch;
  return on_value(n, {.op = "GatherV2", .attributes = {{"batch_dims", axis}}},
                  {dim_value(n.graph(), axis)});
}

Rule assignment(Update update) {
  return [update = std::move(update)](TfNode& n) -> Results {
    for (const char* name : {"use_locking", "validate_shape"}) n.ignore(name);
    const VariablePtr variable = n.resource<Variable>(0);
    n.scope().assign(*variable, update(n, *variable));
    return variable->is_ref ? Results(n.input(0)) : Results();
  };
}

Rule replacing() {
  return assignment([](TfNode& n, const Variable& /*variable*/) { return n.input(1); });
}

Rule combining(const char* op) {
  return assignment([op](TfNode& n, const Variable& variable) {
    const Value old = n.scope().read(variable);
    expect_shape(n.input(1), "the update", old.shape());
    return emit(op, {old, n.input(1)});
  });
}

Rule updating_as(const char* op) {
  return assignment([op](TfNode& n, const Variable& /*variable*/) { return delegated(n, op); });
}

Rule scattering(const char* kind, bool negates = false) {
  return assignment([kind, negates](TfNode& n, const Variable& variable) {
    const Value old = n.scope().read(variable);
    expect_rank_at_least(old, 1);
    const Value indices = without_wrapping(n.input(1), old.dim(0));
    Value updates = negates ? -n.input(2) : n.input(2);
    if (updates.rank() == 0)
      updates = broadcast(updates, concatenated(indices.shape(), without_axes(old.shape(), {0})));
    return emit("Scatter", {old, indices, updates}, {{"kind", std::string(kind)}});
  });
}

}  // namespace

RuleTable variable_rules() {
  RuleTable rules = {
      {"VarHandleOp", import_handle},
      {"Variable", import_handle},
      {"VariableV2", import_handle},
      {"VarIsInitializedOp", import_is_initialized},
      {"IsVariableInitialized", import_is_initialized},
      {"ReadVariableOp", read},
      {"VariableShape", import_shape},
      {"ResourceGather", import_gather},
      {"ResourceGatherNd", [](TfNode& n) { return delegated(n, "GatherNd"); }},
      {"DisableCopyOnRead",
       [](TfNode& n) {
         n.resource<Variable>(0);
         return Results();
       }},
      {"Assign", replacing()},
      {"AssignVariableOp", replacing()},
      {"AssignAdd", combining("Add")},
      {"AssignAddVariableOp", combining("Add")},
      {"AssignSub", combining("Sub")},
      {"AssignSubVariableOp", combining("Sub")},
  };
  const RuleTable of_parts = {{"ScatterUpdate", scattering("replace")},
                              {"ScatterAdd", scattering("sum")},
                              {"ScatterSub", scattering("sum", true)},
                              {"ScatterMul", scattering("prod")},
                              {"ScatterMin", scattering("min")},
                              {"ScatterMax", scattering("max")},
                              {"ScatterNdUpdate", updating_as("TensorScatterUpdate")},
                              {"ScatterNdAdd", updating_as("TensorScatterAdd")},
                              {"ScatterNdSub", updating_as("TensorScatterSub")},
                              {"StridedSliceAssign", updating_as("TensorStridedSliceUpdate")}};
  for (const auto& [op, rule] : of_parts) {
    rules.emplace(op, rule);
    rules.emplace("Resource" + op, rule);
  }
  return rules;
}

}  // namespace tenon::tensorflow
