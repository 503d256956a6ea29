#include "frontends/cli/profile_report.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "frontends/cli/whole_file.h"

namespace tenon::cli {
namespace {

// Steps that are alike. The counts are summed over all runs.
struct Group {
  const StepInfo* step = nullptr;
  std::vector<double> times;  // in each run
  int64_t count = 0;
  double flops = 0;
  double bytes = 0;
};

// The same for one run.
struct OpRow {
  const StepInfo* step;
  double milliseconds;
  int64_t count;
  double flops;
  double bytes;
  double share = 0;
};

double billions_a_second(double amount, double milliseconds) {
  return milliseconds > 0 ? amount / milliseconds / 1e6 : 0;
}

std::string label(const StepInfo& step) {
  constexpr size_t kMostNames = 6;
  if (step.fused_ops.empty()) return step.op;
  std::string text = step.fused_ops[0];
  for (size_t i = 1; i < std::min(step.fused_ops.size(), kMostNames); ++i)
    text += "+" + step.fused_ops[i];
  if (step.fused_ops.size() > kMostNames)
    text += cat("+", step.fused_ops.size() - kMostNames, " more");
  return text;
}

std::vector<OpRow> rows_of(const std::vector<Steps>& runs) {
  std::map<std::string, Group> groups;
  for (size_t run = 0; run < runs.size(); ++run) {
    for (const StepInfo& step : runs[run]) {
      Group& group =
          groups[cat(step.op, join(step.fused_ops), step.result, step.device, step.kernel,
                     step.algorithm, step.precision, step.flops / step.runs)];
      group.step = &step;
      group.times.resize(runs.size());
      group.times[run] += step.milliseconds;
      group.count += step.runs;
      group.flops += static_cast<double>(step.flops);
      group.bytes += static_cast<double>(step.bytes);
    }
  }
  std::vector<OpRow> rows;
  rows.reserve(groups.size());
  const int64_t count = std::ssize(runs);
  double total = 0;
  for (const auto& [key, group] : groups) {
    rows.push_back({group.step, median(group.times), (group.count + count - 1) / count,
                    group.flops / count, group.bytes / count});
    total += rows.back().milliseconds;
  }
  for (OpRow& row : rows) row.share = total > 0 ? row.milliseconds / total : 0;
  std::ranges::stable_sort(rows, std::greater(), &OpRow::milliseconds);
  return rows;
}

Json describe(const StepInfo& step) {
  Json json = {
      {"op", step.op},         {"shapes", step.result},       {"device", step.device},
      {"kernel", step.kernel}, {"algorithm", step.algorithm}, {"precision", step.precision}};
  if (!step.fused_ops.empty()) json["fused_ops"] = step.fused_ops;
  return json;
}

Json rates(double flops, double bytes, double milliseconds) {
  return {{"flops", static_cast<int64_t>(flops)},
          {"bytes", static_cast<int64_t>(bytes)},
          {"gflop_per_s", billions_a_second(flops, milliseconds)},
          {"gb_per_s", billions_a_second(bytes, milliseconds)}};
}

Row figures(const OpRow& row) {
  const auto rate = [&](double amount) {
    return amount > 0 ? decimal(billions_a_second(amount, row.milliseconds), 1) : "";
  };
  return {decimal(row.milliseconds, 3), decimal(100 * row.share, 1) + "%", cat(row.count),
          rate(row.flops), rate(row.bytes)};
}

}  // namespace

double total_time(const Steps& steps) {
  double total = 0;
  for (const StepInfo& step : steps) total += step.milliseconds;
  return total;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void print_ops(const std::vector<Steps>& runs) {
  std::vector<Row> table = {{"ms", "share", "count", "GFLOP/s", "GB/s", "op", "kernel", "shapes"}};
  OpRow all{};
  for (const OpRow& row : rows_of(runs)) {
    const StepInfo& step = *row.step;
    Row& cells = table.emplace_back(figures(row));
    cells.insert(cells.end(), {label(step),
                               step.algorithm.empty() ? step.kernel
                                                      : cat(step.kernel, " (", step.algorithm, ")"),
                               step.result});
    all.milliseconds += row.milliseconds;
    all.count += row.count;
    all.flops += row.flops;
    all.bytes += row.bytes;
    all.share += row.share;
  }
  table.emplace_back(figures(all)).emplace_back("all");
  print_table(table);
}

Json ops_as_json(const std::vector<Steps>& runs) {
  Json list = Json::array();
  for (const OpRow& row : rows_of(runs)) {
    Json json = describe(*row.step);
    json.update({{"count", row.count}, {"ms", row.milliseconds}, {"share", row.share}});
    json.update(rates(row.flops, row.bytes, row.milliseconds));
    list.push_back(std::move(json));
  }
  return list;
}

void write_trace(const std::string& path, const std::vector<Steps>& runs) {
  std::multimap<double, const Steps*> by_time;
  for (const Steps& steps : runs) by_time.emplace(total_time(steps), &steps);
  const Steps& steps = *std::next(by_time.begin(), std::ssize(runs) / 2)->second;

  Json events = Json::array();
  // In whole nanoseconds, so that rounding cannot make slices overlap.
  const auto length = [](const StepInfo& step) {
    return std::max<int64_t>(static_cast<int64_t>(step.milliseconds * 1e6), 0);
  };
  int64_t now = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepInfo& step = steps[i];
    int64_t with_subgraphs = length(step);
    for (size_t j = i + 1; j < steps.size() && steps[j].depth > step.depth; ++j)
      with_subgraphs += length(steps[j]);
    Json details = describe(step);
    details.update({{"sources", step.sources}, {"runs", step.runs}});
    details.update(rates(step.flops, step.bytes, step.milliseconds));
    events.push_back({{"name", label(step)},
                      {"cat", step.kernel},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", now / 1e3},
                      {"dur", with_subgraphs / 1e3},
                      {"args", details}});
    now += length(step);
  }
  const Json trace = {{"traceEvents", events}};
  write_file(path, trace.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace tenon::cli
