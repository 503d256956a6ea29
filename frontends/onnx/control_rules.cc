// If, Loop, Scan and SequenceMap.
#include <algorithm>

#include "core/ops/control.h"
#include "core/ops/sequences.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/scan.h"
#include "frontends/onnx/scope.h"

namespace tenon::onnx {
namespace {

// The graph attributes of one node, as bodies whose last arguments are what any of them captures.
class Subgraphs {
 public:
  Subgraphs(OnnxNode& n, const Strings& attributes) : node_(n) {
    std::set<std::string> seen;
    for (const std::string& attribute : attributes) {
      for (const std::string& name : n.required<GraphAttribute>(attribute)->captures) {
        if (!seen.insert(name).second) continue;
        names_.push_back(name);
        captured_.push_back(n.scope().find(name));
      }
    }
  }

  const Values& captured() const { return captured_; }

  Body body(const std::string& attribute, size_t num_inputs, size_t num_outputs) const {
    const auto proto = node_.required<GraphAttribute>(attribute);
    if (!takes_arguments(*proto, num_inputs) || proto->outputs.size() != num_outputs) {
      invalid("expected '", attribute, "' to have ", num_inputs, " inputs and ", num_outputs,
              " outputs, not ", proto->inputs.size(), " and ", proto->outputs.size());
    }
    return [proto, num_inputs, names = names_, prefix = node_.key(attribute + "/")](
               Graph& graph, const Values& arguments) {
      // Another branch may capture a name that this one defines.
      const GraphProto empty;
      Scope outer(graph, empty);
      for (size_t i = 0; i < names.size(); ++i) outer.define(names[i], arguments[num_inputs + i]);
      Scope scope(graph, *proto, prefix, &outer);
      scope.define_inputs(subrange(arguments, 0, num_inputs));
      const Sources sources = graph.sources();
      Values results = scope.import_nodes();
      graph.set_sources(sources);
      return results;
    };
  }

 private:
  OnnxNode& node_;
  Strings names_;
  Values captured_;
};

// What the body declares of its outputs from `first` on.
std::vector<Guess> declared_outputs(OnnxNode& n, size_t first) {
  const auto body = n.required<GraphAttribute>("body");
  std::vector<Guess> guesses;
  for (size_t i = first; i < body->outputs.size(); ++i) {
    const TensorSpec& spec = body->outputs[i];
    Guess& guess = guesses.emplace_back(spec.dtype, 0);
    for (const Extent& extent : spec.shape.value_or(std::vector<Extent>()))
      guess.dims.push_back(extent.size >= 0 ? std::optional<Dim>(extent.size) : std::nullopt);
  }
  return guesses;
}

// A node may name fewer outputs than its body has.
size_t count_outputs(OnnxNode& n, const char* attribute, size_t least) {
  const size_t count = n.required<GraphAttribute>(attribute)->outputs.size();
  return std::max(count, least);
}

Values inputs_from(OnnxNode& n, int64_t first) {
  Values values;
  for (int64_t i = first; i < n.num_inputs(); ++i) values.push_back(n.input(i));
  return values;
}

Results import_if(OnnxNode& n) {
  const Subgraphs graphs(n, {"then_branch", "else_branch"});
  const size_t count = count_outputs(n, "then_branch", n.num_outputs());
  return add_if(n.input(0), graphs.body("then_branch", 0, count),
                graphs.body("else_branch", 0, count), graphs.captured(), count, n.key());
}

Results import_loop(OnnxNode& n) {
  const Subgraphs graphs(n, {"body"});
  Loop loop{n.optional_input(0), n.optional_input(1), inputs_from(n, 2), graphs.captured()};
  const size_t carried = loop.carried.size();
  const Body body =
      graphs.body("body", 2 + carried,
                  count_outputs(n, "body", 1 + std::max<size_t>(carried, n.num_outputs())));
  loop.stacked = declared_outputs(n, 1 + carried);
  const Shape ones(loop.condition ? loop.condition.rank() : 0, 1);
  // With a count alone it is a for loop, whose body cannot end it.
  const bool only_counts = loop.count && !loop.condition;
  loop.body = [body, ones, only_counts](Graph& graph, Values arguments) {
    arguments.insert(arguments.begin() + 1, reshape(bool_value(graph, true), ones));
    Values results = body(graph, arguments);
    if (only_counts) results[0] = bool_value(graph, true);
    return results;
  };
  return add_loop(n.graph(), loop, n.key());
}

Ints one_for_each(OnnxNode& n, const char* attribute, size_t count) {
  Ints values = n.find<Ints>(attribute).value_or(Ints(count));
  expect_length(attribute, std::ssize(values), static_cast<int64_t>(count));
  return values;
}

Ints directions(OnnxNode& n, const char* attribute, size_t count) {
  Ints values = one_for_each(n, attribute, count);
  for (const int64_t value : values) {
    if (value != 0 && value != 1) invalid("a direction must be 0 or 1, not ", value);
  }
  return values;
}

// At opset 8 everything has a batch axis in front, and each item of the batch may have its length.
Values scan_batch(Graph& graph, const Scan& whole, Value lengths, const std::string& key) {
  const size_t num_states = whole.states.size();
  Scan batch{.captured = whole.captured, .stacked = whole.stacked};
  for (const Value state : whole.states) batch.inputs.push_back({state});
  Ints reversed;
  for (const Scan::Input& input : whole.inputs) {
    expect_rank_at_least(input.value, 2);
    batch.inputs.push_back({input.value});
    reversed.push_back(input.is_reversed ? 1 : 0);
  }
  const bool has_lengths = static_cast<bool>(lengths);
  if (has_lengths) batch.inputs.push_back({lengths});
  for (Guess& guess : batch.stacked) guess.dims.insert(guess.dims.begin(), std::nullopt);
  batch.stacked.insert(batch.stacked.begin(), num_states, Guess());

  batch.body = [=, body = whole.body, stacked = whole.stacked](Graph& inner, const Values& in) {
    const size_t end = num_states + reversed.size();
    const Dim full = in[num_states].dim(0);
    const Dim length = has_lengths ? inner.read_sizes(in[end], key + "length").at(0) : full;
    Scan item{.states = subrange(in, 0, num_states),
              .captured = subrange(in, end + (has_lengths ? 1 : 0), in.size()),
              .body = body,
              .stacked = stacked};
    for (size_t i = num_states; i < end; ++i)
      item.inputs.push_back({has_lengths ? slice_axis(in[i], 0, 0, length) : in[i], 0,
                             reversed[i - num_states] != 0});
    Values results = add_scan(inner, item, key + "item");
    for (size_t i = num_states; i < results.size() && has_lengths; ++i) {
      const Shape zeros(results[i].rank(), 0);
      Shape after = zeros;
      after[0] = full - results[i].dim(0);
      results[i] = pad(results[i], scalar_like(results[i], 0), zeros, after);
    }
    return results;
  };
  return add_scan(graph, batch, key);
}

Results import_scan(OnnxNode& n) {
  const bool has_batch = n.opset() < 9;
  const Values inputs = inputs_from(n, has_batch ? 1 : 0);
  const auto scanned = n.required<int64_t>("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs))
    invalid("cannot scan ", scanned, " of ", inputs.size(), " inputs");
  const size_t num_states = inputs.size() - scanned;
  const Subgraphs graphs(n, {"body"});
  Scan scan{
      .states = subrange(inputs, 0, num_states),
      .captured = graphs.captured(),
      .body = graphs.body("body", inputs.size(),
                          count_outputs(n, "body", std::max<size_t>(num_states, n.num_outputs()))),
      .stacked = declared_outputs(n, num_states)};
  const Ints reversed = directions(n, has_batch ? "directions" : "scan_input_directions", scanned);
  const Ints axes = has_batch ? Ints(scanned) : one_for_each(n, "scan_input_axes", scanned);
  for (int64_t i = 0; i < scanned; ++i)
    scan.inputs.push_back({inputs[num_states + i], axes[i], reversed[i] != 0});
  if (has_batch) return scan_batch(n.graph(), scan, n.optional_input(0), n.key());

  const Ints prepended = directions(n, "scan_output_directions", scan.stacked.size());
  const Ints output_axes = one_for_each(n, "scan_output_axes", scan.stacked.size());
  Values results = add_scan(n.graph(), scan, n.key());
  for (size_t i = 0; i < scan.stacked.size(); ++i) {
    Value& stack = results[num_states + i];
    Ints perm = axis_range(1, stack.rank());
    perm.insert(perm.begin() + normalize_axis(output_axes[i], stack.rank()), 0);
    stack = transpose(prepended[i] != 0 ? reverse_rows(stack) : stack, perm);
  }
  return results;
}

Results import_sequence_map(OnnxNode& n) {
  const Values inputs = n.inputs();
  const size_t count = count_outputs(n, "body", n.num_outputs());
  const Subgraphs graphs(n, {"body"});
  Loop loop{.count = sequence_length(inputs[0]),
            .carried = Values(count, sequence_of(n.graph(), {})),
            .captured = inputs};
  loop.captured.insert(loop.captured.end(), graphs.captured().begin(), graphs.captured().end());
  loop.body = [count, mapped = inputs.size(), key = n.key("element"),
               body = graphs.body("body", inputs.size(), count)](Graph& graph, const Values& in) {
    Values arguments = subrange(in, 1 + count, in.size());
    for (size_t i = 0; i < mapped; ++i) {
      if (arguments[i].dtype() == DType::variant)
        arguments[i] = sequence_at(arguments[i], in[0], cat(key, i, "/"));
    }
    Values results = {bool_value(graph, true)};
    for (const Value element : body(graph, arguments))
      results.push_back(sequence_insert(in[results.size()], element, {}));
    return results;
  };
  return add_loop(n.graph(), loop, n.key());
}

}  // namespace

RuleTable control_rules() {
  return {{"If", import_if},
          {"Loop", import_loop},
          {"Scan", import_scan},
          {"SequenceMap", import_sequence_map}};
}

}  // namespace tenon::onnx
