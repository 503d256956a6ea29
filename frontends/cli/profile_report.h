// Where a model's time goes, from several profiled runs.
#pragma once

#include <string>
#include <vector>

#include "frontends/cli/output.h"
#include "tenon/model.h"

namespace tenon::cli {

// What `Model::profile` gives.
using Steps = std::vector<StepInfo>;

double total_time(const Steps& steps);

// There must be a value.
double median(std::vector<double> values);

// Steps with the same op, shapes and kernel make one row, whose time is the median over the runs.
// The slowest row is first.
void print_ops(const std::vector<Steps>& runs);
Json ops_as_json(const std::vector<Steps>& runs);

// Writes the run of median length in Chrome's trace format, which Perfetto opens. Its steps are
// laid end to end, and one that a loop repeats is a single slice.
void write_trace(const std::string& path, const std::vector<Steps>& runs);

}  // namespace tenon::cli
