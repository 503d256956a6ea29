#include "frontends/tensorflow/loop_form.h"

#include <map>

namespace tenon::tensorflow {
namespace {

Endpoint argument(size_t index) { return {Endpoint::kArgument, static_cast<int>(index)}; }

bool passes_on(const Step& step) { return is_identity(step.def.op) && step.inputs.size() == 1; }

// Where the values of a routine come from, and how often each is used.
class Flow {
 public:
  explicit Flow(const Routine& routine) {
    for (const Step& step : routine.steps) {
      if (passes_on(step)) {
        passed_.emplace_back(before_identities(step.inputs[0]));
      } else {
        passed_.emplace_back();
        add_uses(step.inputs);
      }
    }
    add_uses(routine.results);
  }

  Endpoint before_identities(Endpoint end) const {
    return end.step != Endpoint::kArgument && end.index == 0 ? passed_[end.step].value_or(end)
                                                             : end;
  }

  // By steps other than identities, and as a result.
  int64_t uses(Endpoint end) const {
    const auto found = uses_.find({end.step, end.index});
    return found != uses_.end() ? found->second : 0;
  }

 private:
  void add_uses(const std::vector<Endpoint>& ends) {
    for (const Endpoint end : ends) {
      const auto [step, index] = before_identities(end);
      ++uses_[{step, index}];
    }
  }

  std::vector<std::optional<Endpoint>> passed_;  // for each step, if it is an identity
  std::map<std::pair<int, int>, int64_t> uses_;
};

// Takes the write to a variable out of the body, if it is all that the loop does with that. This
// changes nothing that `flow` says of the other lists.
std::optional<LoopForm::Written> take_write(const Flow& condition, const Flow& flow, Routine& body,
                                            size_t i) {
  const Endpoint made = flow.before_identities(body.results[i]);
  if (made.step == Endpoint::kArgument) return std::nullopt;
  Step& step = body.steps[made.step];
  const std::optional<ListWrite> write = as_list_write(step);
  if (!write || flow.before_identities(step.inputs[write->list]) != argument(i) ||
      flow.uses(argument(i)) != 1 || flow.uses(made) != 1 || condition.uses(argument(i)) != 0) {
    return std::nullopt;
  }
  LoopForm::Written written{.variable = i, .write = *write};
  if (write->handle) {
    const Endpoint handle = flow.before_identities(step.inputs[*write->handle]);
    if (handle.step != Endpoint::kArgument) return std::nullopt;
    written.handle = handle.index;
  }
  if (write->index) body.results.push_back(step.inputs[*write->index]);
  body.results.push_back(step.inputs[write->item]);
  step = {.def = {step.def.name, "Identity"},
          .rule = &all_rules().at("Identity"),
          .inputs = {step.inputs[write->list]},
          .control_inputs = step.control_inputs};
  return written;
}

}  // namespace

LoopForm analyse_loop(const Routine& condition, const Routine& body,
                      const std::vector<bool>& is_handle) {
  const size_t count = is_handle.size();
  if (body.results.size() != count || condition.results.size() != 1) {
    invalid("expected a body of ", count, " results and a condition of 1, not ",
            body.results.size(), " and ", condition.results.size());
  }
  if (body.num_arguments != count)
    invalid("the function '", body.name, "' takes ", body.num_arguments, " arguments, not ", count);
  const Flow condition_flow(condition);
  const Flow flow(body);
  const auto changed = std::make_shared<Routine>(body);
  LoopForm form{.body = changed};
  for (size_t i = 0; i < count; ++i) {
    if (is_handle[i] || flow.before_identities(body.results[i]) == argument(i)) {
      form.unchanged.push_back(i);
    } else if (const std::optional<LoopForm::Written> written =
                   take_write(condition_flow, flow, *changed, i)) {
      form.written.push_back(*written);
    } else {
      form.carried.push_back(i);
    }
  }
  return form;
}

}  // namespace tenon::tensorflow
