#include "frontends/tensorflow/loop_form.h"

#include <algorithm>

namespace tenon::tensorflow {
namespace {

Endpoint argument(size_t index) { return {Endpoint::kArgument, static_cast<int>(index)}; }

bool passes_on(const Step& step) { return is_identity(step.def.op) && step.inputs.size() == 1; }

Endpoint before_identities(const Routine& routine, Endpoint end) {
  while (end.step != Endpoint::kArgument && end.index == 0 && passes_on(routine.steps[end.step]))
    end = routine.steps[end.step].inputs[0];
  return end;
}

// By steps other than identities, and as a result.
int64_t count_uses(const Routine& routine, Endpoint end) {
  const auto is_it = [&](Endpoint other) { return before_identities(routine, other) == end; };
  int64_t uses = std::ranges::count_if(routine.results, is_it);
  for (const Step& step : routine.steps)
    uses += passes_on(step) ? 0 : std::ranges::count_if(step.inputs, is_it);
  return uses;
}

// Takes the write to a variable out of the body, if it is all that the loop does with that.
std::optional<LoopForm::Written> take_write(const Routine& condition, Routine& body, size_t i) {
  const Endpoint made = before_identities(body, body.results[i]);
  if (made.step == Endpoint::kArgument) return std::nullopt;
  Step& step = body.steps[made.step];
  const std::optional<ListWrite> write = as_list_write(step);
  if (!write || before_identities(body, step.inputs[write->list]) != argument(i) ||
      count_uses(body, argument(i)) != 1 || count_uses(body, made) != 1 ||
      count_uses(condition, argument(i)) != 0) {
    return std::nullopt;
  }
  LoopForm::Written written{.variable = i, .write = *write};
  if (write->handle) {
    const Endpoint handle = before_identities(body, step.inputs[*write->handle]);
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
  const auto changed = std::make_shared<Routine>(body);
  LoopForm form{.body = changed};
  for (size_t i = 0; i < count; ++i) {
    if (is_handle[i] || before_identities(body, body.results[i]) == argument(i)) {
      form.unchanged.push_back(i);
    } else if (const std::optional<LoopForm::Written> written =
                   take_write(condition, *changed, i)) {
      form.written.push_back(*written);
    } else {
      form.carried.push_back(i);
    }
  }
  return form;
}

}  // namespace tenon::tensorflow
