#include "core/eager/tape.h"

#include <algorithm>

#include "core/error.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

class TapeSource final : public Source {
 public:
  explicit TapeSource(std::shared_ptr<const Tape> tape) : tape_(std::move(tape)) {
    signature_.inputs = tape_->inputs;
    for (size_t i = 0; i < tape_->outputs.size(); ++i) {
      signature_.outputs.push_back({cat("output_", i)});
    }
  }

  const Signature& signature() const override { return signature_; }

  Values trace(Graph& graph, const Values& inputs) const override {
    graph.prefer_fixed(guaranteed_dims(inputs));
    const Values values = tape_->replay(graph, inputs);
    Values outputs;
    for (const int output : tape_->outputs) outputs.push_back(values[output]);
    return outputs;
  }

 private:
  // Each guarantee would ask for its own, at the cost of one more trace for each.
  Shape guaranteed_dims(const Values& inputs) const {
    Shape dims;
    std::vector<bool> guaranteed(tape_->entries.size());
    for (size_t i = guaranteed.size(); i-- > 0;) {
      const Tape::Entry& entry = tape_->entries[i];
      const bool promises =
          entry.kind == Tape::Entry::kCall && std::string_view(entry.rule.name) == "GuaranteeConst";
      if (!guaranteed[i] && !promises) continue;
      for (const int operand : entry.operands) guaranteed[operand] = true;
      if (entry.kind == Tape::Entry::kInput) {
        dims = concatenated(std::move(dims), inputs[entry.input].shape());
      }
    }
    return dims;
  }

  std::shared_ptr<const Tape> tape_;
  Signature signature_;
};

}  // namespace

int Tape::add_input(const std::string& name, const Tensor& example, bool fixed) {
  inputs.push_back(
      {name, example.dtype(),
       fixed ? to_extents(to_shape(example.shape())) : std::vector<Extent>(example.rank())});
  return add({.kind = Entry::kInput, .input = static_cast<int>(inputs.size()) - 1});
}

int Tape::add(Entry entry) {
  entries.push_back(std::move(entry));
  return static_cast<int>(entries.size()) - 1;
}

void Tape::replay_next(Graph& graph, const Values& input_values, Values& values) const {
  const Entry& entry = entries[values.size()];
  graph.set_sources(entry.name.empty() ? Sources() : Sources{entry.name});
  if (entry.kind != Entry::kCall) {
    values.push_back(entry.kind == Entry::kInput ? input_values[entry.input]
                                                 : graph.add_constant(entry.constant));
    return;
  }
  Values in;
  for (const int operand : entry.operands) in.push_back(values[operand]);
  const OpRule& rule = entry.rule;
  values.push_back(with_context(
      [&] {
        return entry.name.empty() ? rule.name : cat("node '", entry.name, "' (", rule.name, ")");
      },
      [&] {
        if (rule.build == nullptr) return graph.add(rule.name, in);
        return rule.build({graph, in, entry.params, cat(rule.name, "_", values.size())});
      }));
}

Values Tape::replay(Graph& graph, const Values& input_values) const {
  Values values;
  while (values.size() < entries.size()) replay_next(graph, input_values, values);
  return values;
}

bool Tape::fits(std::span<const Tensor> examples) const {
  Graph graph;
  for (const Tensor& example : examples) add_input_like(graph, example);
  const Values values = replay(graph, graph.inputs());
  return std::ranges::all_of(pins, [&](const Pin& pin) {
    return pin.axis < values[pin.value].rank() && values[pin.value].dim(pin.axis) == pin.size;
  });
}

Value add_input_like(Graph& graph, const Tensor& example) {
  return graph.add_input("", {example.dtype(), to_shape(layout_of(example).shape)});
}

std::shared_ptr<const Source> tape_source(std::shared_ptr<const Tape> tape) {
  return std::make_shared<TapeSource>(std::move(tape));
}

}  // namespace tenon
