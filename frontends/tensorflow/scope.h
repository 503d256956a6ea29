// One import of one routine: the values of its steps, and those of the variables.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/tensorflow/resources.h"
#include "frontends/tensorflow/routine.h"

namespace tenon::tensorflow {

// What all the traces of one source share.
struct Context {
  void add_changing(const VariablePtr& variable) {
    positions[variable.get()] = changing.size();
    changing.push_back(variable);
  }

  std::shared_ptr<Resources> resources = std::make_shared<Resources>();
  // The variables whose values are taken as constants. One that has none has an empty tensor.
  std::map<const Variable*, Tensor> constants;
  // The others. Their values, the state, go through branches and loops as arguments and results.
  std::vector<VariablePtr> changing;
  std::map<const Variable*, size_t> positions;  // among those
};

using ContextPtr = std::shared_ptr<const Context>;

class Scope {
 public:
  // `state` has a value for each changing variable that is initialised, and follows assignments.
  // `prefix` sets its keys apart from those of the other scopes in the graph.
  Scope(Graph& graph, ContextPtr context, Values& state, std::string prefix = "")
      : graph_(graph), context_(std::move(context)), state_(state), prefix_(std::move(prefix)) {}

  Graph& graph() const { return graph_; }
  const ContextPtr& context() const { return context_; }
  Values& state() const { return state_; }
  const std::string& prefix() const { return prefix_; }

  // Adds the steps, and returns the results.
  Values run(const Routine& routine, const Values& arguments);
  // Adds one step, whatever its own inputs are.
  Values apply(const Step& step, Values inputs);

  // Absent unless the variable is initialised.
  Value find(const Variable& variable);
  // FAILED_PRECONDITION unless it is.
  Value read(const Variable& variable);
  void assign(const Variable& variable, Value value);
  // The value of a variable of the _REF kind; anything else as it is.
  Value dereferenced(Value value);

  // The value of a Switch's predicate. There is a trace for each outcome.
  bool decide(Value predicate, const std::string& key);

 private:
  Value* state_of(const Variable& variable);

  Graph& graph_;
  ContextPtr context_;
  Values& state_;
  std::string prefix_;
  std::map<int, bool> decisions_;  // by the id of the predicate
};

// Null unless the value is a handle that is known while tracing.
std::shared_ptr<Resource> resource_in(Value value);

}  // namespace tenon::tensorflow
