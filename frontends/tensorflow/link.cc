#include "frontends/tensorflow/link.h"

#include <algorithm>
#include <deque>
#include <queue>
#include <unordered_map>

#include "absl/cleanup/cleanup.h"
#include "core/limits.h"
#include "frontends/tensorflow/frames.h"
#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {
namespace {

// Where a named output starts among the results of a step.
int output_position(const Step& step, const std::string& output) {
  if (output.empty() || step.rule == nullptr || step.rule->outputs.empty()) return 0;
  const Strings& outputs = step.rule->outputs;
  const auto found = std::ranges::find(outputs, output);
  if (found == outputs.end()) invalid(describe(step.def), " has no output '", output, "'");
  return static_cast<int>(found - outputs.begin());
}

bool must_compile(const Attributes& attributes) {
  const auto found = attributes.find("_XlaMustCompile");
  const bool* flag = found != attributes.end() ? std::get_if<bool>(&found->second) : nullptr;
  return flag != nullptr && *flag;
}

}  // namespace

// The linking of one cut.
class Linker::Part {
 public:
  Part(Linker& linker, const Nodes& nodes, const Cut& cut)
      : linker_(linker), nodes_(nodes), cut_(cut) {}

  Routine link() {
    Routine routine{.num_arguments = cut_.num_arguments};
    for (const std::string& name : cut_.results) routine.results.push_back(endpoint(name, nullptr));
    for (const std::string& name : cut_.targets) control_step(name, nullptr);
    // Connecting a step reaches others.
    for (size_t i = 0; i < steps_.size(); ++i) connect(i);  // NOLINT(modernize-loop-convert)

    const std::vector<int> order = sorted();
    std::vector<int> places(order.size());
    for (size_t i = 0; i < order.size(); ++i) places[order[i]] = static_cast<int>(i);
    const auto renumber = [&](std::vector<Endpoint>& endpoints) {
      for (Endpoint& end : endpoints) {
        if (end.step != Endpoint::kArgument) end.step = places[end.step];
      }
    };
    renumber(routine.results);
    for (const int i : order) {
      Step& step = routine.steps.emplace_back(std::move(steps_[i]));
      renumber(step.inputs);
      for (int& input : step.control_inputs) input = places[input];
      sum_up(step, routine);
    }
    return routine;
  }

 private:
  static void sum_up(Step& step, Routine& routine) {
    routine.assigns |= is_assignment(step.def.op);
    routine.must_compile |= must_compile(step.def.attributes);
    for (const auto& [attribute, callees] : step.callees) {
      for (const RoutinePtr& callee : callees) {
        routine.assigns |= callee->assigns;
        routine.must_compile |= callee->must_compile;
        routine.depth = std::max(routine.depth, callee->depth + 1);
      }
    }
    std::erase_if(step.def.attributes,
                  [](const auto& entry) { return entry.first.starts_with('_'); });
    step.def.inputs = Strings();
    step.def.bytes = {};
  }

  int add_step(NodeDef def, const NodeDef& place) {
    // The condition and the body of a loop may each reach another loop, which is then linked twice.
    check_limit(Limit::kNodes, ++linker_.num_steps_, "with functions inlined, the number of nodes");
    stop_if_cancelled();
    Step& step = steps_.emplace_back(Step{std::move(def)});
    // A function may be used as an op.
    if (!all_rules().contains(step.def.op) && linker_.graph_->functions.contains(step.def.op)) {
      step.def.attributes = {{"f", FunctionName{step.def.op}}};
      step.def.op = "PartitionedCall";
    }
    const auto rule = all_rules().find(step.def.op);
    if (rule != all_rules().end()) step.rule = &rule->second;
    places_.push_back(&place);
    return numbers_[step.def.name] = static_cast<int>(steps_.size() - 1);
  }

  int step_for(const std::string& name, const NodeDef* user) {
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    if (user != nullptr && nodes_.find(name) == nullptr)
      invalid(describe(*user), ": nothing defines its input '", name, "'");
    const NodeDef& node = nodes_.at(name);
    if (node.op != "Exit" && node.op != "RefExit") return add_step(node, node);
    const Frame& frame = frame_for(loop_condition(nodes_, node));
    const auto result = frame.results.find(nodes_.input_of(node, 0).name);
    if (result == frame.results.end()) unimplemented(describe(node), ": its Switch is fed");
    return add_step({name, "Identity", {cat(frame.loop.name, ":", result->second)}}, node);
  }

  const Frame& frame_for(const NodeDef& condition) {
    if (const auto known = frames_.find(&condition); known != frames_.end()) return known->second;
    if (frames_.empty()) switches_ = needed_switches(nodes_, cut_);
    const Frame& frame = frames_[&condition] = find_frame(nodes_, condition, switches_[&condition]);
    steps_[add_step(frame.loop, condition)].callees = {
        {"cond", {linker_.link(nodes_, frame.condition)}},
        {"body", {linker_.link(nodes_, frame.body)}}};
    return frame;
  }

  bool keeps_default(const std::string& name) const {
    const NodeDef* node = nodes_.find(name);
    return &nodes_ == &linker_.nodes_ && node != nullptr && linker_.may_be_unfed(*node);
  }

  Endpoint endpoint(const std::string& text, const NodeDef* user) {
    const Reference reference(text);
    if (reference.is_control) invalid("'", text, "' is not the name of a tensor");
    const auto argument = cut_.arguments.find({reference.node, reference.index});
    if (argument != cut_.arguments.end() && reference.output.empty() &&
        !keeps_default(reference.node))
      return {Endpoint::kArgument, argument->second};
    const int step = step_for(reference.node, user);
    return {step, output_position(steps_[step], reference.output) +
                      std::min<int>(reference.index, INT32_MAX / 2)};
  }

  // None for a node that is fed.
  std::optional<int> control_step(const std::string& text, const NodeDef* user) {
    const std::string name = Reference(text).node;
    const auto argument = cut_.arguments.lower_bound({name, 0});
    if (argument != cut_.arguments.end() && argument->first.first == name) return std::nullopt;
    return step_for(name, user);
  }

  void connect(size_t number) {
    Step& step = steps_[number];
    for (const std::string& input : step.def.inputs) {
      if (!input.starts_with('^')) {
        step.inputs.push_back(endpoint(input, &step.def));
      } else if (const std::optional<int> before = control_step(input, &step.def)) {
        step.control_inputs.push_back(*before);
      }
    }
    const auto argument = cut_.arguments.find({step.def.name, 0});
    if (argument != cut_.arguments.end() && keeps_default(step.def.name))
      step.inputs.push_back({Endpoint::kArgument, argument->second});
    if (step.rule == nullptr) return;
    for (const auto& [name, attribute] : step.def.attributes) {
      if (name.starts_with('_')) continue;
      if (const auto* one = std::get_if<FunctionName>(&attribute))
        step.callees[name] = {linker_.function(one->name)};
      if (const auto* several = std::get_if<std::vector<FunctionName>>(&attribute)) {
        for (const FunctionName& function : *several)
          step.callees[name].push_back(linker_.function(function.name));
      }
    }
  }

  // As near to the file's order as the inputs allow, which settles the order of effects that no
  // control input does.
  std::vector<int> sorted() const {
    std::vector<std::vector<int>> before(steps_.size());
    std::vector<std::vector<int>> users(steps_.size());
    std::vector<size_t> waits;
    using Entry = std::pair<const NodeDef*, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
    for (int i = 0; i < std::ssize(steps_); ++i) {
      before[i] = steps_[i].control_inputs;
      for (const Endpoint input : steps_[i].inputs) {
        if (input.step != Endpoint::kArgument) before[i].push_back(input.step);
      }
      for (const int input : before[i]) users[input].push_back(i);
      waits.push_back(before[i].size());
      if (before[i].empty()) ready.emplace(places_[i], i);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.top().second);
      ready.pop();
      for (const int user : users[order.back()]) {
        if (--waits[user] == 0) ready.emplace(places_[user], user);
      }
    }
    if (order.size() == steps_.size()) return order;
    // Going back through steps that still wait must end up on a cycle.
    const auto is_waiting = [&](int step) { return waits[step] > 0; };
    int stuck = 0;
    while (!is_waiting(stuck)) ++stuck;
    for (size_t i = 0; i < steps_.size(); ++i)
      stuck = *std::ranges::find_if(before[stuck], is_waiting);
    invalid("the graph has a cycle through ", describe(steps_[stuck].def));
  }

  Linker& linker_;
  const Nodes& nodes_;
  const Cut& cut_;
  std::deque<Step> steps_;              // in the order in which they were reached
  std::vector<const NodeDef*> places_;  // in the file
  std::unordered_map<std::string, int> numbers_;
  std::map<const NodeDef*, Frame> frames_;
  Switches switches_;  // found with the first frame
};

// A default that is computed may come from an input pipeline, which feeding is meant to cut off.
bool Linker::may_be_unfed(const NodeDef& node) const {
  return node.op == "PlaceholderWithDefault" && nodes_.input_of(node, 0).op == "Const";
}

std::shared_ptr<Routine> Linker::link(const Nodes& nodes, const Cut& cut) {
  constexpr std::string_view kWhat = "the depth of nested calls and loops";
  check_limit(Limit::kCallDepth, depth_, kWhat);
  if (depth_ == 0) num_steps_ = 0;
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  auto routine = std::make_shared<Routine>(Part(*this, nodes, cut).link());
  // A function that was linked before has added nothing to `depth_`.
  check_limit(Limit::kCallDepth, routine->depth, kWhat);
  return routine;
}

RoutinePtr Linker::function(const std::string& name) {
  const auto bytes = graph_->functions.find(name);
  if (bytes == graph_->functions.end())
    fail(StatusCode::kNotFound, "the graph has no function '", name, "'");
  const auto [entry, is_new] = functions_.emplace(name, nullptr);
  if (!is_new && !entry->second) unimplemented("the function '", name, "' calls itself");
  if (!is_new) return entry->second;

  absl::Cleanup forget = [&] { functions_.erase(name); };
  const auto link_function = [&] {
    const FunctionDef function = parse_function(bytes->second);
    Cut cut{.results = function.results, .targets = function.control_results};
    for (const std::string& argument : function.arguments)
      cut.arguments[{argument, 0}] = static_cast<int>(cut.num_arguments++);
    std::shared_ptr<Routine> routine = link(Nodes(function.nodes), cut);
    routine->name = name;
    routine->must_compile |= must_compile(function.attributes);
    return routine;
  };
  entry->second = with_context([&] { return cat("function '", name, "'"); }, link_function);
  std::move(forget).Cancel();
  return entry->second;
}

}  // namespace tenon::tensorflow
