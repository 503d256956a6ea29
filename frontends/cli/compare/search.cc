#include "frontends/cli/compare/search.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"
#include "frontends/cli/compare/watched_run.h"

namespace tenon::cli {
namespace {

// How many steps on each side a reproducer may take in.
constexpr int kMaxReach = 8;

Difference largest_difference(const std::vector<Tensor>& actual,
                              const std::vector<Tensor>& expected) {
  Difference largest;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!actual[i]) continue;
    Difference difference = measure(actual[i], expected[i]);
    if (difference.error > largest.error) largest = std::move(difference);
  }
  return largest;
}

// Rounding to a narrow type counts, whatever precision the kernel computed in.
double tolerance_of(const WatchedStep& step) {
  double tolerance = tolerance_for(step.info.precision);
  for (const Node* node : step.nodes) {
    for (const TensorType& type : node->types)
      tolerance = std::max(tolerance, tolerance_for(name(type.dtype)));
  }
  return tolerance;
}

// One watched run on the tested device, in which the trusted device repeats each step.
struct Walk {
  // Whether the trusted device goes on from its own results. If not, it is given the very operands
  // that the tested one had, so that only a step's own error shows.
  bool accumulates = false;
  // If there are any, only the steps that stand for one of these nodes are checked.
  Sources only;
  // For the first step that is out of tolerance, which ends the run.
  std::function<void(const WatchedStep&, const StepCheck&, const Recording&)> on_fault;
};

struct Walked {
  std::vector<StepCheck> steps;
  double loosest_tolerance = 0;
  std::optional<NamedTensors> outputs;  // if no step was at fault
};

// None for a call that cannot be cut out: one on sequences, or whose subgraphs need the values of a
// run to be traced. The comparison of the model's outputs covers those.
std::vector<Tensor> expected_results(const WatchedStep& step, const Recording& recording) {
  const auto compute = [&] { return recording.compute(step.nodes, step.outputs); };
  if (!step.is_call) return compute();
  const auto is_object = [](Value value) { return value.dtype() == DType::variant; };
  if (std::ranges::any_of(step.nodes[0]->inputs, is_object) ||
      std::ranges::any_of(step.outputs, is_object))
    return {};
  return catching(compute).value_or(std::vector<Tensor>());
}

Walked walk(const std::shared_ptr<const Source>& source, const NamedTensors& feeds,
            const Contest& contest, const Walk& how) {
  Walked walked;
  std::optional<Recording> recording;
  walked.outputs = watch_run(source, contest.tested, feeds, [&](const WatchedStep& step) {
    if (step.is_first) {
      recording.emplace(feeds, contest.trusted);
      walked.steps.clear();
    }
    recording->set_symbols(step.symbols);
    const double tolerance = contest.tolerance.value_or(tolerance_of(step));
    walked.loosest_tolerance = std::max(walked.loosest_tolerance, tolerance);

    std::vector<Tensor> kept = step.results;
    const Sources& sources = step.info.sources;
    const bool is_wanted =
        how.only.empty() || std::ranges::find_first_of(sources, how.only) != sources.end();
    if (const std::vector<Tensor> expected =
            is_wanted ? expected_results(step, *recording) : std::vector<Tensor>();
        !expected.empty()) {
      walked.steps.push_back({{largest_difference(step.results, expected),
                               how.accumulates ? walked.loosest_tolerance : tolerance},
                              step.number,
                              step.info});
      if (!walked.steps.back().passes()) {
        if (how.on_fault) how.on_fault(step, walked.steps.back(), *recording);
        return false;
      }
      if (how.accumulates) kept = expected;
    }
    for (const Value value : step.last_reads) recording->forget(value);
    for (size_t i = 0; i < kept.size(); ++i) {
      if (kept[i]) recording->record(step.outputs[i], kept[i]);
    }
    return true;
  });
  return walked;
}

// Finds few nodes that show a step's fault by themselves.
class Reducer {
 public:
  Reducer(const WatchedStep& step, Recording recording, const Contest& contest)
      : step_(step), recording_(std::move(recording)), contest_(contest) {}

  Reproducer reduce() {
    Reproducer result;
    Nodes nodes = step_.nodes;
    kept_outputs_ = step_.outputs;
    result.fails = fails(nodes);
    // A kernel may be wrong only when it shares memory with another. A model's outputs never do.
    if (!result.fails) kept_outputs_.clear();
    for (int reach = 1; !result.fails && reach <= kMaxReach; reach *= 2) {
      Nodes wider = step_.neighbourhood(reach);
      result.fails = result.needs_neighbours = fails(wider);
      if (result.fails) nodes = std::move(wider);
    }
    if (result.fails) shrink(nodes);
    result.piece = cut(nodes);
    for (const Node* node : nodes) {
      result.ops.push_back(node->op->name);
      for (const std::string& source : node->sources) {
        if (std::ranges::count(result.sources, source) == 0) result.sources.push_back(source);
      }
    }
    return result;
  }

 private:
  Piece cut(const Nodes& nodes) const {
    Values read;
    for (const Node* node : nodes) {
      for (const Value input : node->inputs) {
        if (input) read.push_back(viewed(input));
      }
    }
    Values outputs;
    for (const Node* node : nodes) {
      for (const Value output : node->outputs()) {
        if (std::ranges::count(read, output) == 0 || std::ranges::count(kept_outputs_, output) > 0)
          outputs.push_back(output);
      }
    }
    return recording_.cut(nodes, outputs);
  }

  // A piece that cannot run at all shows some other problem.
  bool fails(const Nodes& nodes) const {
    const auto differs = [&] {
      const Piece piece = cut(nodes);
      return !walk(piece.source(), piece.inputs, contest_, {}).outputs;
    };
    return catching(differs).value_or(false);
  }

  // Drops ever shorter runs of nodes, wherever the rest still fails. It starts from the end, so
  // that of several faults the first remains.
  void shrink(Nodes& nodes) {
    if (nodes.size() > 1) recording_.fill_in(nodes);
    for (int64_t length = std::ssize(nodes); length > 1;) {
      length = (length + 1) / 2;
      for (int64_t end = std::ssize(nodes); end > 0; end -= length) {
        Nodes rest = nodes;
        rest.erase(rest.begin() + std::max<int64_t>(end - length, 0), rest.begin() + end);
        if (!rest.empty() && fails(rest)) nodes = std::move(rest);
      }
    }
  }

  const WatchedStep& step_;
  Recording recording_;
  const Contest& contest_;
  Values kept_outputs_;
};

class Search {
 public:
  Search(const std::shared_ptr<const Source>& source, const NamedTensors& feeds,
         const Contest& contest)
      : source_(source), feeds_(feeds), contest_(contest) {}

  Comparison run(const Model& model, const ModelOptions& trusted) {
    Walked walked =
        walk(source_, feeds_, contest_,
             {.on_fault = [&](const auto&... fault) { result_.finding = narrow_down(fault...); }});
    result_.steps = std::move(walked.steps);
    if (!walked.outputs) {
      result_.cause = Cause::kOwn;
      return std::move(result_);
    }

    // Watching waits for each step, so the outputs that count are those of a plain run.
    const NamedTensors actual = unwrap(model.run(feeds_));
    const NamedTensors expected = unwrap(unwrap(Model::create(source_, trusted)).run(feeds_));
    bool watched_run_agrees = true;
    for (const TensorSpec& output : model.outputs()) {
      const Tensor& wanted = expected.at(output.name);
      const double tolerance = contest_.tolerance.value_or(
          std::max(walked.loosest_tolerance, tolerance_for(name(output.dtype))));
      result_.outputs.push_back(
          {{measure(actual.at(output.name), wanted), tolerance}, output.name});
      watched_run_agrees &= measure(walked.outputs->at(output.name), wanted).error <= tolerance;
    }
    if (!std::ranges::all_of(result_.outputs, &Check::passes))
      result_.cause = watched_run_agrees ? Cause::kOrder : trace_drift();
    return std::move(result_);
  }

 private:
  // Asks whether the fault is that of one of the model's own nodes, or of what they were made into.
  Finding narrow_down(const WatchedStep& step, const StepCheck& check, const Recording& recording) {
    if (!contest_.tested.optimize) return examine(step, check, recording, contest_);
    Contest plain = contest_;
    plain.tested.optimize = false;
    std::optional<Finding> found;
    Walk how{.only = step.info.sources};
    if (step.info.sources.size() > 1)
      how.on_fault = [&](const auto&... fault) { found = examine(fault..., plain); };
    const StatusOr<bool> plain_run_is_right =
        catching([&] { return walk(source_, feeds_, plain, how).outputs.has_value(); });

    Finding finding = found ? *found : examine(step, check, recording, contest_);
    finding.is_unoptimised = found.has_value();
    // A fault that comes and goes says nothing about the optimiser.
    finding.only_when_optimised = plain_run_is_right.value_or(false) && finding.reproducer->fails;
    return finding;
  }

  Finding examine(const WatchedStep& step, const StepCheck& check, const Recording& recording,
                  const Contest& contest) const {
    Recording untouched(feeds_, contest.trusted);
    untouched.set_symbols(step.symbols);
    return {.step = step.info,
            .own = check.difference,
            .inherited = largest_difference(recording.compute(step.nodes, step.outputs),
                                            untouched.compute(step.nodes, step.outputs)),
            .tolerance = check.tolerance,
            .reproducer = Reducer(step, recording, contest).reduce()};
  }

  // Every step is right by itself, and the outputs are not.
  Cause trace_drift() {
    const Walked walked = walk(source_, feeds_, contest_, {.accumulates = true});
    if (walked.outputs) return Cause::kRewrite;
    const StepCheck& total = walked.steps.back();
    result_.finding = {.step = total.info,
                       .own = result_.steps.at(walked.steps.size() - 1).difference,
                       .inherited = total.difference,
                       .tolerance = total.tolerance};
    return Cause::kInherited;
  }

  const std::shared_ptr<const Source>& source_;
  const NamedTensors& feeds_;
  const Contest& contest_;
  Comparison result_;
};

}  // namespace

Comparison compare(const Model& model, const std::shared_ptr<const Source>& source,
                   const NamedTensors& feeds, Contest contest) {
  // The user's policy is for the whole model, once on each device.
  const ModelOptions trusted = contest.trusted;
  contest.tested.fallback = contest.trusted.fallback = Fallback::kAllow;
  return Search(source, feeds, contest).run(model, trusted);
}

}  // namespace tenon::cli
