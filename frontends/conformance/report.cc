#include "frontends/conformance/report.h"

#include <algorithm>
#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "core/error.h"

namespace tenon::conformance {
namespace {

// A plugin's messages may hold any bytes, and XML may not.
std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\n') {
      result += cat("&#", static_cast<int>(c), ";");
    } else {
      result += c >= ' ' && c <= '~' ? std::string(1, c) : absl::CHexEscape({&c, 1});
    }
  }
  return result;
}

}  // namespace

const char* to_string(Outcome outcome) {
  return std::array{"passed", "failed", "declined", "excused"}.at(static_cast<size_t>(outcome));
}

const char* to_string(FailureKind kind) {
  constexpr std::array kNames = {
      "",           "wrong_result", "precision",    "special_values", "overrun", "in_place",
      "gaps",       "restore",      "missed_fault", "ordering",       "race",    "determinism",
      "allocation", "leak",         "error",        "crash",          "hang"};
  static_assert(kNames.size() == static_cast<size_t>(FailureKind::kHang) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

int64_t Report::count(Outcome outcome) const {
  return std::ranges::count(results, outcome,
                            [](const Result& result) { return result.verdict.outcome; });
}

const char* Report::status_of(const KernelReport& kernel) const {
  if (!kernel.has_reference) return "unchecked";
  if (!device.starts_with(kernel.device_type + ":")) return "other_device";
  return kernel.was_reached ? "reached" : "unreached";
}

std::string to_junit(const Report& report,
                     const std::function<std::string(const Result&)>& command_for) {
  std::string xml =
      cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", "<testsuite name=\"",
          escaped(report.plugin), "\" tests=\"", report.results.size(), "\" failures=\"",
          report.count(Outcome::kFailed), "\" errors=\"0\" skipped=\"",
          report.count(Outcome::kDeclined) + report.count(Outcome::kExcused), "\">\n");
  for (const Result& result : report.results) {
    const Verdict& verdict = result.verdict;
    xml += cat("<testcase classname=\"", escaped(result.info.op), "\" name=\"",
               escaped(result.info.name), "\" time=\"", absl::StrFormat("%.3f", result.seconds),
               "\">");
    if (verdict.outcome == Outcome::kFailed) {
      xml += cat("<failure type=\"", to_string(verdict.kind), "\" message=\"",
                 escaped(verdict.message), "\">", escaped(command_for(result)), "</failure>");
    } else if (verdict.outcome != Outcome::kPassed) {
      xml += cat("<skipped message=\"", to_string(verdict.outcome), ": ", escaped(verdict.message),
                 "\"/>");
    }
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>\n</testsuites>\n";
}

}  // namespace tenon::conformance
