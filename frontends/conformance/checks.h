// What a case can do. Each gives its verdict, or throws a Failure.
#pragma once

#include "frontends/conformance/trial.h"

namespace tenon::conformance {

// Results at every size of the form, with special values and with faults, between guard bands; then
// in place, and queued without waits.
Verdict check_results(const Bench& bench, const Subject& subject);

// These take the first of the candidates that the device runs rightly.
using Candidates = std::vector<Subject>;
Verdict check_concurrency(const Bench& bench, const Candidates& candidates);
Verdict check_determinism(const Bench& bench, const Candidates& candidates);
Verdict check_tf32_switch(const Bench& bench, const Candidates& candidates);
Verdict check_failed_allocations(const Bench& bench, const Candidates& candidates);
Verdict check_leaks(const Bench& bench, const Candidates& candidates);
Verdict check_replay(const Bench& bench, const Candidates& candidates);

// These use the memory and the queues of a device that has its own memory, without kernels.
Verdict check_copies(const Bench& bench);
Verdict check_copies_within(const Bench& bench);
Verdict check_queue_order(const Bench& bench);
Verdict check_exhaustion(const Bench& bench);
Verdict check_memory_reuse(const Bench& bench);

// Repeats `cycle`, and fails if the process's heap, mappings or open files never stop growing.
void expect_no_leak(const Bench& bench, const std::function<void()>& cycle);

}  // namespace tenon::conformance
