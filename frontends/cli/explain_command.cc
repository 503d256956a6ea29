#include <algorithm>
#include <iostream>

#include "core/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/feeds.h"
#include "frontends/cli/output.h"
#include "frontends/cli/page/page.h"
#include "frontends/cli/profile_report.h"
#include "frontends/cli/whole_file.h"

namespace tenon::cli {
namespace {

Json to_json(const StepInfo& step) {
  Json json = {{"op", step.op},         {"device", step.device},
               {"kernel", step.kernel}, {"precision", step.precision},
               {"result", step.result}, {"sources", step.sources},
               {"reads", step.reads}};
  if (!step.fused_ops.empty()) json["fused_ops"] = step.fused_ops;
  if (!step.refusal.empty()) json["refusal"] = step.refusal;
  if (!step.algorithm.empty()) json["algorithm"] = step.algorithm;
  if (step.milliseconds > 0) json["ms"] = step.milliseconds;
  if (step.runs > 1) json["runs"] = step.runs;
  if (step.depth > 0) json.update({{"depth", step.depth}, {"subgraph", step.subgraph}});
  return json;
}

void print_as_json(const Model& model, const Steps& steps) {
  Json list = Json::array();
  for (const StepInfo& step : steps) list.push_back(to_json(step));
  print_json({{"device", model.device()}, {"steps", list}});
}

void print_steps(const std::vector<StepInfo>& steps, bool timed) {
  std::vector<Row> rows = {
      {"step", timed ? "ms" : "", "op", "device", "kernel", "precision", "result", "from"}};
  double total = 0;
  for (const StepInfo& step : steps) {
    std::string from = step.sources.empty() ? "" : step.sources.front();
    if (step.sources.size() > 1) from += cat(" and ", step.sources.size() - 1, " more");
    if (!step.fused_ops.empty()) from = cat(join(step.sources), " [", join(step.fused_ops), "]");
    if (!step.refusal.empty()) from += cat(" (fell back: ", step.refusal, ")");
    std::string op = step.op;
    if (step.depth > 0)
      op = cat(std::string(2 * static_cast<size_t>(step.depth), ' '), step.subgraph, ": ", op);
    if (step.runs > 1) op += cat(" x", step.runs);
    rows.push_back(
        {cat(rows.size()), timed ? decimal(step.milliseconds, 3) : "", op, step.device,
         step.algorithm.empty() ? step.kernel : cat(step.kernel, " (", step.algorithm, ")"),
         step.precision, step.result, from});
    total += step.milliseconds;
  }
  if (timed) rows.push_back({"all", decimal(total, 3)});
  print_table(rows);
}

bool has_inputs(const Arguments& arguments) {
  return !arguments.inputs.empty() || !arguments.input_files.empty() || !arguments.shapes.empty();
}

// Each with its least time in a few warm runs, which is the one that was least disturbed.
Steps timed_steps(const Model& model, const NamedTensors& feeds) {
  constexpr int kMostRuns = 10;
  constexpr double kEnoughMilliseconds = 1000;
  const auto are_alike = [](const StepInfo& a, const StepInfo& b) {
    return a.op == b.op && a.sources == b.sources && a.result == b.result && a.runs == b.runs;
  };
  check(model.run(feeds).status());
  Steps steps = unwrap(model.profile(feeds));
  double spent = total_time(steps);
  for (int run = 1; run < kMostRuns && spent < kEnoughMilliseconds; ++run) {
    const Steps again = unwrap(model.profile(feeds));
    // Variables and random numbers can send a run another way.
    if (!std::ranges::equal(steps, again, are_alike)) break;
    spent += total_time(again);
    for (size_t i = 0; i < steps.size(); ++i)
      steps[i].milliseconds = std::min(steps[i].milliseconds, again[i].milliseconds);
  }
  return steps;
}

// A page always has times if it can, so without inputs it tries made-up ones.
void draw_model(const Arguments& arguments, const Model& model) {
  Page page{.title = arguments.model, .device = model.device(), .signature = model.signature()};
  const Status timing = catching([&] {
    const NamedTensors feeds = complete_feeds(arguments, model);
    page.steps = timed_steps(model, feeds);
    page.feeds = feeds;
  });
  if (!timing.ok()) {
    StatusOr<std::vector<StepInfo>> untimed = model.explain();
    if (has_inputs(arguments) || !untimed.ok()) check(timing);
    page.steps = *std::move(untimed);
    page.why_untimed = cat("the model did not run on made-up inputs (", timing.message(),
                           "); give some with --inputs or --shape");
    log_message(LogLevel::kWarning, cat("the page has no times, since ", page.why_untimed));
  }
  write_file(*arguments.html, to_html(page));
  if (arguments.json) return print_as_json(model, page.steps);
  std::cout << "Wrote " << *arguments.html << '\n';
}

}  // namespace

void explain_model(const Arguments& arguments) {
  const Model model = unwrap(load(arguments.model, arguments.options, arguments.part));
  if (arguments.graph) {
    const std::string text = unwrap(model.graph_text());
    if (arguments.json) return print_json({{"graph", text}});
    std::cout << text;
    return;
  }
  if (arguments.html) return draw_model(arguments, model);
  const bool timed = has_inputs(arguments);
  const std::vector<StepInfo> steps =
      timed ? timed_steps(model, complete_feeds(arguments, model)) : unwrap(model.explain());
  if (arguments.json) return print_as_json(model, steps);
  print_steps(steps, timed);
}

}  // namespace tenon::cli
