// If, Case and While, and TensorFlow 1's Switch and Merge.
#include <algorithm>
#include <span>

#include "core/ops/control.h"
#include "core/ops/indices.h"
#include "frontends/tensorflow/loop_form.h"
#include "frontends/tensorflow/scope.h"

namespace tenon::tensorflow {
namespace {

void append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Hands out values from the front of a list.
class Queue {
 public:
  explicit Queue(const Values& values) : rest_(values) {}

  Values take(size_t count) {
    const std::span<const Value> front = rest_.first(count);
    rest_ = rest_.subspan(count);
    return {front.begin(), front.end()};
  }
  Value take() { return take(1)[0]; }

 private:
  std::span<const Value> rest_;
};

// Passes the variables that have values into a subgraph, and out again.
class StatePassage {
 public:
  explicit StatePassage(const Scope& scope) : context_(scope.context()) {
    for (const Value value : scope.state()) has_value_.push_back(static_cast<bool>(value));
  }

  const ContextPtr& context() const { return context_; }
  size_t size() const { return std::ranges::count(has_value_, true); }

  Values pack(const Values& state) const {
    Values packed;
    for (size_t i = 0; i < state.size(); ++i) {
      if (state[i] && !has_value_[i]) {
        unimplemented("the ", context_->changing[i]->to_string(),
                      " cannot be initialised in a branch or a loop");
      }
      if (state[i]) packed.push_back(state[i]);
    }
    return packed;
  }

  Values unpack(Queue& values) const {
    Values state;
    for (const bool has_value : has_value_) state.push_back(has_value ? values.take() : Value());
    return state;
  }

 private:
  ContextPtr context_;
  std::vector<bool> has_value_;
};

// A scalar is true unless it is 0 or the empty string, and any other tensor unless it is empty.
Value to_bool(Value x) {
  if (x.rank() > 0) x = dim_value(x.graph(), product(x.shape()));
  return x.dtype() == DType::bool_ ? x : emit("Not", {equal(x, zero_like(x))});
}

void ignore_declarations(TfNode& n) {
  for (const char* name : {"T", "Tin", "Tout", "output_shapes", "parallel_iterations"})
    n.ignore(name);
  for (const auto& [attribute, routines] : n.step().callees) n.ignore(attribute);
}

// The branches of a node whose first input picks one. They take its other inputs and then the
// state, which they give back too if any of them assigns.
class Branches {
 public:
  Branches(TfNode& n, std::vector<RoutinePtr> routines)
      : node_(n), routines_(std::move(routines)), passage_(n.scope()) {
    ignore_declarations(n);
    for (const RoutinePtr& routine : routines_) {
      assigns_ |= routine->assigns;
      if (routine->results.size() != routines_[0]->results.size())
        invalid("the branches differ in their number of results");
    }
    arguments_ = n.any_inputs(1);
    append(arguments_, passage_.pack(n.scope().state()));
  }

  const Values& arguments() const { return arguments_; }
  size_t num_results() const {
    return routines_[0]->results.size() + (assigns_ ? passage_.size() : 0);
  }

  // Any arguments after those are not read.
  Body body(size_t index) const {
    return [routine = routines_[index], passage = passage_, assigns = assigns_,
            count = node_.num_inputs() - 1,
            prefix = node_.key(cat(index, "/"))](Graph& graph, const Values& arguments) {
      Queue queue(arguments);
      const Values inputs = queue.take(count);
      Values state = passage.unpack(queue);
      Values results = Scope(graph, passage.context(), state, prefix).run(*routine, inputs);
      if (assigns) append(results, passage.pack(state));
      return results;
    };
  }

  Values finish(const Values& results) const {
    Queue queue(results);
    Values own = queue.take(routines_[0]->results.size());
    if (assigns_) node_.scope().state() = passage_.unpack(queue);
    return own;
  }

 private:
  TfNode& node_;
  std::vector<RoutinePtr> routines_;
  StatePassage passage_;
  Values arguments_;
  bool assigns_ = false;
};

Results import_if(TfNode& n) {
  const Branches branches(n, {n.step().callee("then_branch"), n.step().callee("else_branch")});
  return branches.finish(add_if(to_bool(n.input(0)), branches.body(0), branches.body(1),
                                branches.arguments(), branches.num_results(), n.key()));
}

// Picks among the branches from `begin` up to `end` by halves. The index is the last argument.
Body bisection(const Branches& branches, int64_t begin, int64_t end, const std::string& key) {
  if (end - begin == 1) return branches.body(begin);
  const int64_t middle = (begin + end) / 2;
  return
      [low = bisection(branches, begin, middle, key), high = bisection(branches, middle, end, key),
       count = branches.num_results(), middle, key](Graph& /*graph*/, const Values& arguments) {
        const Value index = arguments.back();
        return add_if(less(index, scalar_like(index, static_cast<double>(middle))), low, high,
                      arguments, count, cat(key, "below", middle, ":"));
      };
}

// An index that is out of range picks the last branch.
Results import_case(TfNode& n) {
  n.step().callee("branches");
  const std::vector<RoutinePtr>& routines = n.step().callees.at("branches");
  const Branches branches(n, routines);
  const Value index = n.input(0);
  Values arguments = branches.arguments();
  arguments.push_back(select(less(index, zero_like(index)),
                             scalar_like(index, static_cast<double>(routines.size())), index));
  return branches.finish(
      bisection(branches, 0, std::ssize(routines), n.key())(n.graph(), arguments));
}

// One turn of a While, as add_loop takes it. The state follows the carried variables if the loop
// assigns, and is otherwise the first of what is captured: either way it has the same place.
struct Turn {
  Value test(Graph& graph, Values& state, const Values& variables, const char* label) const {
    return to_bool(
        Scope(graph, passage.context(), state, key + label).run(*condition, variables)[0]);
  }

  Values operator()(Graph& graph, const Values& arguments) const {
    Queue queue(arguments);
    const Value turn = queue.take();
    Values variables(count, turn);  // which stands in for the lists that are only written
    for (const size_t i : form.carried) variables[i] = queue.take();
    Values state = passage.unpack(queue);
    for (const size_t i : form.unchanged) variables[i] = queue.take();

    Scope scope(graph, passage.context(), state, key + "body/");
    const Values next = scope.run(*form.body, variables);
    for (const size_t i : form.unchanged) {
      if (resource_in(variables[i]) != resource_in(next[i]))
        unimplemented("a handle that changes from turn to turn is not supported");
    }
    for (const size_t i : form.carried) variables[i] = scope.dereferenced(next[i]);
    Values results = {test(graph, state, variables, "next/")};
    for (const size_t i : form.carried) results.push_back(variables[i]);
    if (assigns) append(results, passage.pack(state));
    for (size_t i = count; i < next.size(); ++i) results.push_back(scope.dereferenced(next[i]));
    return results;
  }

  RoutinePtr condition;
  LoopForm form;
  StatePassage passage;
  size_t count;
  bool assigns;
  std::string key;
};

Results import_while(TfNode& n) {
  ignore_declarations(n);
  Values variables = n.any_inputs();
  std::vector<bool> is_handle;
  for (const Value value : variables) {
    const auto variable = std::dynamic_pointer_cast<Variable>(resource_in(value));
    is_handle.push_back(value.dtype() == DType::resource && !(variable && variable->is_ref));
  }
  const RoutinePtr& condition = n.step().callee("cond");
  const RoutinePtr& body = n.step().callee("body");
  const Turn turn{
      condition,        analyse_loop(*condition, *body, is_handle), StatePassage(n.scope()),
      variables.size(), condition->assigns || body->assigns,        n.key()};
  Values& state = n.scope().state();
  for (const size_t i : turn.form.carried) variables[i] = n.scope().dereferenced(variables[i]);

  Loop loop{.condition = turn.test(n.graph(), state, variables, "first/"), .body = turn};
  for (const size_t i : turn.form.carried) loop.carried.push_back(variables[i]);
  append(turn.assigns ? loop.carried : loop.captured, turn.passage.pack(state));
  for (const size_t i : turn.form.unchanged) loop.captured.push_back(variables[i]);
  loop.stacked.resize(turn.form.body->results.size() - turn.count);

  const Values results = add_loop(n.graph(), loop, n.key());
  Queue queue(results);
  for (const size_t i : turn.form.carried) variables[i] = queue.take();
  if (turn.assigns) state = turn.passage.unpack(queue);
  for (const LoopForm::Written& list : turn.form.written) {
    const Value indices = list.write.index ? flat(queue.take()) : Value();
    const bool grows = list.handle ? may_grow(variables[*list.handle]) : list.write.may_grow;
    variables[list.variable] = write_items(variables[list.variable], indices, queue.take(), grows,
                                           n.key(cat("list", list.variable)));
  }
  return variables;
}

// The output that is not taken has no value, which is how the scope knows.
Results import_switch(TfNode& n) {
  n.ignore("T");
  Values results(2);
  results[n.scope().decide(n.input(1), n.key()) ? 1 : 0] = n.input(0);
  return results;
}

Results import_merge(TfNode& n) {
  n.ignore("T");
  const Values inputs = n.any_inputs();
  const auto live = std::ranges::find_if(inputs, &Value::operator bool);
  if (live == inputs.end()) invalid("it has no input");
  return Values{*live, n.graph().add_sizes({DType::int32, {}}, {live - inputs.begin()})};
}

}  // namespace

RuleTable control_rules() {
  const Rule switch_rule = {import_switch, {"output_false", "output_true"}};
  const Rule merge_rule = {import_merge, {"output", "value_index"}};
  return {{"If", import_if},
          {"StatelessIf", import_if},
          {"Case", import_case},
          {"StatelessCase", import_case},
          {"While", import_while},
          {"StatelessWhile", import_while},
          {"Switch", switch_rule},
          {"RefSwitch", switch_rule},
          {"Merge", merge_rule},
          {"RefMerge", merge_rule},
          {"ToBool", [](TfNode& n) { return to_bool(n.input(0)); }}};
}

}  // namespace tenon::tensorflow
