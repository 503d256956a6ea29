// check: the conformance suite's progress and its report.
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/feeds.h"
#include "frontends/cli/output.h"
#include "frontends/cli/whole_file.h"
#include "frontends/conformance/report.h"

namespace tenon::cli {
namespace {

using conformance::KernelReport;
using conformance::Outcome;
using conformance::Report;
using conformance::Result;
using enum Outcome;

constexpr std::array kOutcomes = {kPassed, kFailed, kDeclined, kExcused};
constexpr size_t kMostNamedTypes = 6;

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+./:=,").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  return cat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

std::string repeat_command(const Arguments& arguments, const Result& result) {
  std::string command = cat(shell_word(arguments.program), " check ", shell_word(arguments.plugin));
  const auto add = [&](const char* option, const std::string& value) {
    command += cat(" ", option, " ", shell_word(value));
  };
  if (arguments.options.device != "auto") add("--device", arguments.options.device);
  for (const std::string& plugin : arguments.plugins) add("--plugin", plugin);
  for (const std::string& option : arguments.plugin_options) add("--option", option);
  if (arguments.options.threads) add("--threads", cat(*arguments.options.threads));
  if (arguments.timeout) add("--timeout", cat(*arguments.timeout));
  const std::string& name = result.info.name;
  if (name != conformance::kLoadCase && name != conformance::kExitCase) {
    add("--filter", name);
  } else {
    for (const std::string& filter : arguments.filters) add("--filter", filter);
  }
  return command;
}

// On a terminal, one line that is rewritten. Elsewhere, a line for each op.
void show_progress(const Report& report) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  const char* const erase = is_terminal ? "\r\033[K" : "";
  const size_t done = report.results.size();
  const Result& last = report.results.back();
  if (last.verdict.outcome == kFailed) {
    std::cerr << cat(erase, "failed: ", last.info.name, " (", to_string(last.verdict.kind), ")\n");
  }
  if (done > report.planned.size()) return;
  const std::string count = cat(erase, "[", done, "/", report.planned.size(), "] ");
  const bool is_last = done == report.planned.size();
  if (is_terminal) {
    std::cerr << (is_last ? erase : count + report.planned[done].name);
  } else if (is_last || report.planned[done].op != last.info.op) {
    std::cerr << count + last.info.op + "\n";
  }
}

void print_ops(const Report& report) {
  std::vector<Row> rows = {{"op", "passed", "failed", "declined", "excused", "types that passed"}};
  for (auto first = report.results.begin(); first != report.results.end();) {
    const auto last = std::find_if(first, report.results.end(), [&](const Result& result) {
      return result.info.op != first->info.op;
    });
    Row& row = rows.emplace_back(Row{first->info.op});
    for (const Outcome outcome : kOutcomes) {
      const auto count = std::count_if(
          first, last, [&](const Result& result) { return result.verdict.outcome == outcome; });
      row.push_back(count > 0 ? cat(count) : "-");
    }
    std::vector<std::string> types;
    for (; first != last; ++first) {
      const std::string& dtype = first->info.dtype;
      if (first->verdict.outcome == kPassed && !dtype.empty() &&
          std::ranges::count(types, dtype) == 0)
        types.push_back(dtype);
    }
    const size_t more = types.size() - std::min(types.size(), kMostNamedTypes);
    types.resize(types.size() - more);
    row.push_back(join(types) + (more > 0 ? cat(" and ", more, " more") : ""));
  }
  print_table(rows);
}

void print_result(const Arguments& arguments, const Result& result) {
  const conformance::Verdict& verdict = result.verdict;
  if (verdict.outcome == kFailed) {
    std::cout << "\nFAILED " << result.info.name << " (" << to_string(verdict.kind) << ")\n  "
              << verdict.message << '\n';
    if (!result.info.graph.empty())
      std::cout << "    " << absl::StrReplaceAll(result.info.graph, {{"\n", "\n    "}}) << '\n';
    std::cout << "  repeat: " << repeat_command(arguments, result) << '\n';
  } else if (arguments.verbose || (verdict.outcome != kDeclined && !verdict.message.empty())) {
    std::cout << to_string(verdict.outcome) << ' ' << result.info.name
              << (verdict.message.empty() ? "" : ": ") << verdict.message << '\n';
  }
}

// With a filter, most kernels are not meant to be reached.
void print_kernels(const Arguments& arguments, const Report& report) {
  const std::map<std::string, const char*> meanings = {
      {"unreached", "no case reached it"},
      {"unchecked", "unchecked, since the reference device does not have the op"},
      {"other_device", "it is for another type of device; see --device"}};
  for (const KernelReport& kernel : report.kernels) {
    const auto meaning = meanings.find(report.status_of(kernel));
    if (meaning == meanings.end() || !arguments.filters.empty()) continue;
    std::cout << "kernel '" << kernel.name << "' (" << kernel.op
              << (kernel.dtype.empty() ? "" : ", ") << kernel.dtype << "): " << meaning->second
              << '\n';
  }
}

void print_text(const Arguments& arguments, const Report& report) {
  if (!report.plugin.empty()) {
    std::cout << "plugin " << report.plugin << (report.version.empty() ? "" : " ") << report.version
              << (report.device.empty() ? "" : ", device ") << report.device
              << (report.description.empty() ? "" : ": ") << report.description << '\n';
    std::vector<Row> rows;
    for (const auto& [name, value] : report.capabilities) rows.push_back({name, value});
    print_table(rows, "  ");
  }
  for (const bool failures : {false, true}) {
    for (const Result& result : report.results) {
      if ((result.verdict.outcome == kFailed) == failures) print_result(arguments, result);
    }
  }
  if (!report.results.empty()) {
    std::cout << '\n';
    print_ops(report);
  }
  std::cout << '\n';
  print_kernels(arguments, report);
  std::cout << join(kOutcomes, [&](Outcome outcome) {
    return cat(report.count(outcome), " ", to_string(outcome));
  }) << '\n';
}

Json to_json(const Arguments& arguments, const Report& report) {
  Json json = {{"plugin", report.plugin},
               {"device", report.device},
               {"capabilities", Json::object()},
               {"kernels", Json::array()},
               {"cases", Json::array()}};
  for (const auto& [name, value] : report.capabilities) json["capabilities"][name] = value;
  for (const KernelReport& kernel : report.kernels) {
    json["kernels"].push_back({{"name", kernel.name},
                               {"op", kernel.op},
                               {"dtype", kernel.dtype},
                               {"status", report.status_of(kernel)}});
  }
  for (const Result& result : report.results) {
    Json one = {{"name", result.info.name},          {"op", result.info.op},
                {"dtype", result.info.dtype},        {"outcome", to_string(result.verdict.outcome)},
                {"message", result.verdict.message}, {"precision", result.verdict.precision},
                {"seconds", result.seconds}};
    if (result.verdict.outcome == kFailed) {
      one["kind"] = to_string(result.verdict.kind);
      one["graph"] = result.info.graph;
      one["repeat"] = repeat_command(arguments, result);
    }
    json["cases"].push_back(std::move(one));
  }
  for (const Outcome outcome : kOutcomes) json[to_string(outcome)] = report.count(outcome);
  return json;
}

void expect_success(const Arguments& arguments, const Report& report) {
  if (const int64_t failures = report.count(kFailed)) {
    const Result& first = *std::ranges::find(
        report.results, kFailed, [](const Result& result) { return result.verdict.outcome; });
    fail(StatusCode::kFailedPrecondition, failures, " of ", report.results.size(),
         " cases failed; the first is ", first.info.name, ": ", first.verdict.message);
  }
  if (report.results.empty() && !arguments.filters.empty()) {
    fail(StatusCode::kNotFound, "no case matches ", join(arguments.filters),
         "; --verbose without a filter lists them");
  }
  const auto is_unchecked = [](const KernelReport& kernel) { return !kernel.has_reference; };
  if (report.count(kPassed) + report.count(kExcused) == 0 &&
      std::ranges::none_of(report.kernels, is_unchecked)) {
    unimplemented("nothing was checked: the plugin ran none of the ", report.results.size(),
                  " cases");
  }
}

}  // namespace

void check_plugin(const Arguments& arguments) {
  conformance::Request request{.plugin = arguments.plugin,
                               .other_plugins = arguments.plugins,
                               .threads = arguments.options.threads,
                               .filters = arguments.filters};
  if (arguments.options.device != "auto") request.device = arguments.options.device;
  if (arguments.timeout) request.timeout = *arguments.timeout;
  for (const std::string& option : arguments.plugin_options)
    request.options.emplace_back(split_assignment(option));
  // So that a bad path is known at once, and no older report is taken for this one.
  if (!arguments.output.empty()) clear_place_of(arguments.output);

  const Report report = conformance::check_plugin(request, show_progress);
  if (arguments.json) {
    print_json(to_json(arguments, report));
  } else {
    print_text(arguments, report);
  }
  if (!arguments.output.empty()) {
    write_file(arguments.output, to_junit(report, [&](const Result& result) {
                 return repeat_command(arguments, result);
               }));
  }
  std::cout.flush();
  expect_success(arguments, report);
}

}  // namespace tenon::cli
