// compare: reports what compare/search.h finds, and writes its reproducer.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/graph/quote.h"
#include "core/memory_budget.h"
#include "core/runtime/stateful_source.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/compare/search.h"
#include "frontends/cli/feeds.h"
#include "frontends/cli/output.h"
#include "frontends/cli/whole_file.h"
#include "frontends/read_source.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

// What a reproducer's commands repeat: the options that say how to run, rather than what.
constexpr std::array<std::string_view, 6> kRunOptions = {"--plugin", "--option", "--threads",
                                                         "--tf32",   "--jit",    "--precision"};
constexpr size_t kMaxNamesShown = 4;

struct Report {
  std::string device;
  std::string against;
  Comparison comparison;
  // Of the reproducer, once it is written.
  std::string model_file;
  std::string inputs_file;
  std::string run_command;
  std::string compare_command;
};

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return is_name_character(c) || std::string_view("-./:=+,").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return cat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string number(double value) { return absl::StrFormat("%.2g", value); }

std::string some_of(const std::vector<std::string>& names) {
  if (names.size() <= kMaxNamesShown) return join(names);
  return cat(join(std::span(names).first(kMaxNamesShown)), " and ", names.size() - kMaxNamesShown,
             " more");
}

// Such as "nodes 'a', 'b' (Fusion)".
std::string describe(const Sources& sources, const std::string& ops) {
  if (sources.empty()) return ops;
  std::vector<std::string> names;
  for (const std::string& source : sources) names.push_back(cat("'", source, "'"));
  return cat(names.size() > 1 ? "nodes " : "node ", some_of(names), " (", ops, ")");
}

std::string describe(const StepInfo& step) { return describe(step.sources, step.op); }

fs::path make_folder(const std::string& wanted) {
  std::error_code error;
  std::string folder = wanted;
  if (wanted.empty()) {
    folder = fs::temp_directory_path(error) / "tenon-compare-XXXXXX";
    if (!error && mkdtemp(folder.data()) == nullptr) error.assign(errno, std::generic_category());
  } else {
    fs::create_directories(folder, error);
  }
  if (error) {
    fail(StatusCode::kFailedPrecondition, "cannot make the folder '", folder,
         "' for the reproducer: ", error.message());
  }
  return folder;
}

void write_reproducer(const Arguments& arguments, Report& report) {
  const Finding& finding = *report.comparison.finding;
  const Piece& piece = finding.reproducer->piece;
  const fs::path folder = make_folder(arguments.output);
  const std::string model_file = folder / "reproducer.tenon";
  const std::string inputs_file = piece.inputs.empty() ? "" : folder / "reproducer.npz";

  write_file(model_file, cat(piece.text, "# From ", absl::CEscape(arguments.model), ": ",
                             join(finding.reproducer->sources, quote), "\n"));
  if (!inputs_file.empty()) check(write_npz(inputs_file, piece.inputs));
  report.model_file = model_file;
  report.inputs_file = inputs_file;

  std::string words = shell_word(model_file);
  if (!inputs_file.empty()) words += " --inputs " + shell_word(inputs_file);
  words += " --device " + report.device;
  for (const auto& [option, value] : arguments.typed) {
    if (std::ranges::count(kRunOptions, option) > 0)
      words += cat(" ", option, " ", shell_word(value));
  }
  if (finding.is_unoptimised || !arguments.options.optimize) words += " --no-optimize";
  const std::string program = shell_word(program_invocation_name);
  report.run_command = cat(program, " run ", words);
  report.compare_command = cat(program, " compare ", words, " --against ", report.against);
  if (arguments.tolerance)
    report.compare_command += " --tolerance " + format_double(*arguments.tolerance);
}

const StepCheck* worst_step(const Comparison& comparison) {
  const auto worst = std::ranges::max_element(
      comparison.steps, {}, [](const StepCheck& step) { return step.difference.error; });
  return worst != comparison.steps.end() ? &*worst : nullptr;
}

// ---- As JSON

Json to_json(const StepInfo& step) {
  return {{"op", step.op},
          {"sources", step.sources},
          {"device", step.device},
          {"kernel", step.kernel},
          {"precision", step.precision}};
}

Json to_json(const Finding& finding, const Report& report) {
  Json json = to_json(finding.step);
  json["own_error"] = finding.own.error;
  json["inherited_error"] = finding.inherited.error;
  json["tolerance"] = finding.tolerance;
  json["only_when_optimised"] = finding.only_when_optimised;
  if (report.model_file.empty()) return json;
  json["reproducer"] = {
      {"ops", finding.reproducer->ops},     {"sources", finding.reproducer->sources},
      {"fails", finding.reproducer->fails}, {"model", report.model_file},
      {"inputs", report.inputs_file},       {"run", report.run_command},
      {"compare", report.compare_command}};
  return json;
}

Json to_json(const Report& report) {
  constexpr std::array kCauses = {"none", "own", "inherited", "order", "rewrite"};
  const Comparison& comparison = report.comparison;
  Json json = {{"device", report.device},
               {"against", report.against},
               {"agree", comparison.cause == Cause::kNone},
               {"cause", kCauses.at(static_cast<size_t>(comparison.cause))},
               {"steps", Json::array()},
               {"outputs", Json::array()}};
  const auto add = [&](const char* list, Json entry, const Check& check) {
    entry["error"] = check.difference.error;
    entry["tolerance"] = check.tolerance;
    json[list].push_back(std::move(entry));
  };
  for (const StepCheck& step : comparison.steps) add("steps", to_json(step.info), step);
  for (const OutputCheck& output : comparison.outputs)
    add("outputs", {{"name", output.name}}, output);
  if (comparison.finding) json["first"] = to_json(*comparison.finding, report);
  return json;
}

// ---- As text

std::string to_string(const Difference& difference) {
  return number(difference.error) + (difference.where.empty() ? "" : ": " + difference.where);
}

void print_summary(const Report& report) {
  const Comparison& comparison = report.comparison;
  const auto on_device = std::ranges::count(comparison.steps, report.device,
                                            [](const StepCheck& step) { return step.info.device; });
  std::vector<Row> rows = {{"steps", cat(comparison.steps.size(), " compared with ", report.against,
                                         ", of which ", report.device, " ran ", on_device)}};
  const auto against_tolerance = [](const Check& check) {
    return cat(number(check.difference.error), " (tolerance ", number(check.tolerance), ")");
  };
  const StepCheck* worst = worst_step(comparison);
  if (worst != nullptr && comparison.cause != Cause::kOwn) {
    rows.push_back({"largest own error", cat(against_tolerance(*worst), " in step ", worst->number,
                                             ", ", describe(worst->info))});
  }
  for (const OutputCheck& output : comparison.outputs)
    rows.push_back({cat("error of '", output.name, "'"), against_tolerance(output)});
  print_table(rows);
  std::cout << '\n';
}

void print_finding(const Finding& finding) {
  const StepInfo& step = finding.step;
  std::cout << "The first result out of tolerance is that of " << describe(step) << ".\n";
  print_table({{"kernel", cat(step.kernel, " on ", step.device, ", in ", step.precision)},
               {"tolerance", number(finding.tolerance)},
               {"own error", to_string(finding.own)},
               {"inherited error", to_string(finding.inherited)}},
              "  ");
  if (finding.only_when_optimised) {
    std::cout << "Only the fused or optimised step is wrong: with --no-optimize, what it stands "
                 "for is within tolerance.\n";
  }
}

void print_reproducer(const Reproducer& reproducer, const Report& report) {
  if (!reproducer.fails) {
    std::cout << "The fault does not show when the step is cut out, alone or with its neighbours. "
                 "It may depend on an earlier\nstep that wrote out of bounds, on dimensions that "
                 "are unknown at load, or on chance.\nThis is the step, which passes by itself";
  } else if (reproducer.needs_neighbours) {
    std::cout << "The step is right by itself and wrong beside others, with which it may share "
                 "memory.\nThis reproduces it";
  } else {
    std::cout << "This reproduces it";
  }
  std::cout << ", with " << describe(reproducer.sources, some_of(reproducer.ops)) << ":\n  "
            << report.compare_command << "\n  " << report.run_command << '\n';
}

void print_text(const Report& report) {
  const Comparison& comparison = report.comparison;
  print_summary(report);
  if (comparison.finding) print_finding(*comparison.finding);
  switch (comparison.cause) {
    case Cause::kNone:
      std::cout << "The devices agree.\n";
      break;
    case Cause::kOwn:
      if (!report.model_file.empty()) print_reproducer(*comparison.finding->reproducer, report);
      break;
    case Cause::kInherited:
      std::cout << "No step is wrong by itself: small errors have grown. A lower --tolerance finds "
                   "where they start.\n";
      break;
    case Cause::kOrder:
      std::cout << "The outputs are right when each step is waited for, and wrong in a plain run. "
                   "Look for work that is\ndone out of order, or for results that change from run "
                   "to run.\n";
      break;
    case Cause::kRewrite:
      std::cout << "Every step is right, so the difference comes from how the model was turned "
                   "into steps.\nTry --no-optimize; TENON_MAX_REWRITES=N then finds the rewrite.\n";
      break;
  }
}

}  // namespace

void compare_devices(const Arguments& arguments) {
  random::set_seed(arguments.seed.value_or(0));  // both devices must draw the same numbers
  const ModelOptions& tested = arguments.options;
  // The trusted device runs the model as it is written, at full precision.
  const ModelOptions trusted{.device = arguments.against,
                             .fallback = tested.fallback,
                             .threads = tested.threads,
                             .optimize = false,
                             .tf32 = false,
                             .jit_compile = false};
  Report report{.against = unwrap(find_device(arguments.against)).name};
  check(catching_in(arguments.model, [&] {
    const std::shared_ptr<const Source> source = [&] {
      const LoadScope reading(tested.memory_limit);
      return read_source(arguments.model, arguments.part);
    }();
    if (with_state(*source) != nullptr)
      unimplemented("the model assigns variables, so its runs cannot be repeated for comparison");
    const Model model = unwrap(Model::create(source, tested));
    report.device = model.device();
    report.comparison = compare(model, source, complete_feeds(arguments, model),
                                {tested, trusted, arguments.tolerance});
  }));

  // What was found is worth showing even if its reproducer cannot be written.
  const std::optional<Finding>& finding = report.comparison.finding;
  const Status written = catching([&] {
    if (finding && finding->reproducer) write_reproducer(arguments, report);
  });
  if (arguments.json) {
    print_json(to_json(report));
  } else {
    print_text(report);
  }
  check(written);
  if (report.comparison.cause == Cause::kNone) return;
  fail(StatusCode::kFailedPrecondition, report.device, " differs from ", report.against,
       finding ? " at " + describe(finding->step) : "");
}

}  // namespace tenon::cli
