// What `tenon check` is asked, and what it finds.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tenon::conformance {

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string plugin;  // its path
  std::string device;  // empty for its first
  NamedTexts options;
  std::vector<std::string> other_plugins;
  std::optional<int> threads;
  // Globs for a case's name, or its first parts. None stands for all.
  std::vector<std::string> filters;
  double timeout = 60;  // seconds without a sign of progress
};

enum class Outcome {
  kPassed,
  kFailed,
  kDeclined,  // the device did not run it
  kExcused,   // special values differ, where the device has said that they may
};

enum class FailureKind {
  kNone,
  kWrongResult,
  kPrecision,
  kSpecialValues,
  kOverrun,
  kInPlace,
  kGaps,
  kRestore,
  kMissedFault,
  kOrdering,
  kRace,
  kDeterminism,
  kAllocation,
  kLeak,
  kError,
  kCrash,
  kHang,
};

const char* to_string(Outcome outcome);
// Such as "wrong_result"; empty for kNone.
const char* to_string(FailureKind kind);

struct Verdict {
  Outcome outcome = Outcome::kPassed;
  FailureKind kind = FailureKind::kNone;
  // The cause of a failure or a refusal. After a pass, what was measured, if anything.
  std::string message;
  std::string precision;  // the lowest that the device reported
};

struct CaseInfo {
  std::string name;  // such as "MatMul/float32/transpose_a"
  std::string op;
  std::string dtype;  // empty if it is not about one
  std::string graph;  // its text, if it has one
};

struct Result {
  CaseInfo info;
  Verdict verdict;
  double seconds = 0;
};

struct KernelReport {
  std::string name;
  std::string op;
  std::string dtype;  // empty for any
  std::string device_type;
  bool has_reference = true;  // not so for an op that a plugin defines
  bool was_reached = false;
};

struct Report {
  int64_t count(Outcome outcome) const;
  // "reached", "unreached", "unchecked", or "other_device".
  const char* status_of(const KernelReport& kernel) const;

  // These are empty if the plugin did not load.
  std::string plugin;
  std::string version;
  std::string device;
  std::string description;
  NamedTexts capabilities;
  std::vector<KernelReport> kernels;
  std::vector<CaseInfo> planned;

  std::vector<Result> results;
};

// The names of the two cases that are listed only if they fail. No filter selects them.
inline constexpr const char* kLoadCase = "Plugin/load";
inline constexpr const char* kExitCase = "Plugin/exit";

// Runs the suite in child processes, and calls `progress` after each result. The caller must have
// one thread, and must not have loaded a plugin.
Report check_plugin(const Request& request, const std::function<void(const Report&)>& progress);

// The report as JUnit's XML. `command_for` gives the command that repeats a case.
std::string to_junit(const Report& report,
                     const std::function<std::string(const Result&)>& command_for);

}  // namespace tenon::conformance
