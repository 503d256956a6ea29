// Which cases a plugin gets, from the kernels that it registers and what its device advertises.
#pragma once

#include "frontends/conformance/trial.h"

namespace tenon::conformance {

struct Case {
  CaseInfo info;
  std::function<Verdict()> run;
};

// For the plugin that the interposer has loaded. They have different names, come op by op, and
// refer to `bench`. No kernel is called.
std::vector<Case> plan_cases(const Bench& bench);

// Whether a kernel for the op gets any. An op that a plugin defines has none.
bool has_cases(const std::string& op);

}  // namespace tenon::conformance
