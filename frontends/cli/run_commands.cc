// run and bench.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "core/elements.h"
#include "core/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/feeds.h"
#include "frontends/cli/output.h"
#include "frontends/cli/profile_report.h"

namespace tenon::cli {
namespace {

constexpr int64_t kPreviewSize = 6;
constexpr size_t kMinRepeats = 3;
constexpr size_t kMaxProfiles = 31;

std::string preview(const Tensor& tensor) {
  std::vector<std::string> items;
  for (int64_t i = 0; i < std::min(tensor.size(), kPreviewSize); ++i)
    items.push_back(format_element(tensor, i));
  if (tensor.size() > kPreviewSize) items.emplace_back("...");
  return join(items);
}

// In the model's order. The elements of a sequence are "NAME/0" and so on, and an optional without
// a value is left out.
std::vector<std::pair<std::string, Tensor>> plain_outputs(const Model& model,
                                                          const NamedTensors& outputs) {
  std::vector<std::pair<std::string, Tensor>> plain;
  for (const TensorSpec& spec : model.outputs()) {
    const Tensor& output = outputs.at(spec.name);
    if (is_sequence(output)) {
      int index = 0;
      for (const Tensor& element : unwrap(sequence_elements(output)))
        plain.emplace_back(cat(spec.name, "/", index++), element);
    } else if (output) {
      plain.emplace_back(spec.name, output);
    }
  }
  return plain;
}

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double time_run(const Model& model, const NamedTensors& feeds, Model::Outputs where) {
  const Stopwatch watch;
  check(model.run(feeds, {}, where).status());
  return watch.milliseconds();
}

// Apart from the timed runs, since a profile waits for the device after each step.
std::vector<Steps> profile_runs(const Model& model, const NamedTensors& feeds, size_t count) {
  std::vector<Steps> runs(count);
  for (Steps& steps : runs) steps = unwrap(model.profile(feeds));
  return runs;
}

}  // namespace

void run_model(const Arguments& arguments) {
  std::optional<DeadlineScope> deadline;
  if (arguments.timeout) deadline.emplace(std::chrono::duration<double>(*arguments.timeout));
  const Model model = unwrap(load(arguments.model, arguments.options, arguments.part));
  const auto outputs = plain_outputs(model, unwrap(model.run(read_feeds(arguments, model))));
  if (!arguments.output.empty())
    check(write_npz(arguments.output, {outputs.begin(), outputs.end()}));

  Json list = Json::array();
  std::vector<Row> rows;
  for (const auto& [output, tensor] : outputs) {
    list.push_back({{"name", output}, {"dtype", name(tensor.dtype())}, {"shape", tensor.shape()}});
    rows.push_back({output, type_string(tensor), preview(tensor)});
  }
  if (arguments.json) return print_json({{"device", model.device()}, {"outputs", list}});
  print_table(rows);
}

void bench_model(const Arguments& arguments) {
  const Stopwatch loading;
  const Model model = unwrap(load(arguments.model, arguments.options, arguments.part));
  const double load_ms = loading.milliseconds();
  NamedTensors feeds = complete_feeds(arguments, model);
  if (arguments.resident) {
    for (auto& [name, tensor] : feeds) tensor = unwrap(tensor.to_device(model.device()));
  }
  const auto where = arguments.resident ? Model::Outputs::kOnDevice : Model::Outputs::kOnHost;
  const double first_ms = time_run(model, feeds, where);

  std::vector<double> times;
  for (const Stopwatch watch;
       times.size() < kMinRepeats || watch.milliseconds() < arguments.seconds * 1000;) {
    times.push_back(time_run(model, feeds, where));
  }
  const double median_ms = median(times);
  const double min_ms = std::ranges::min(times);
  std::vector<Steps> profiles;
  if (arguments.profile || !arguments.trace.empty())
    profiles = profile_runs(model, feeds, std::min(times.size(), kMaxProfiles));
  if (!arguments.trace.empty()) write_trace(arguments.trace, profiles);

  if (arguments.json) {
    Json report = {{"device", model.device()}, {"load_ms", load_ms}, {"first_run_ms", first_ms},
                   {"median_ms", median_ms},   {"min_ms", min_ms},   {"runs", times.size()}};
    if (arguments.profile) report["ops"] = ops_as_json(profiles);
    return print_json(report);
  }
  std::vector<Row> rows = {{"device", model.device()}};
  for (const auto& [name, tensor] : feeds)
    rows.push_back({"input", cat(name, " ", type_string(tensor))});
  rows.insert(rows.end(), {{"load", decimal(load_ms, 3) + " ms"},
                           {"first run", decimal(first_ms, 3) + " ms"},
                           {"median", cat(decimal(median_ms, 3), " ms of ", times.size(), " runs")},
                           {"fastest", decimal(min_ms, 3) + " ms"}});
  print_table(rows);
  if (!arguments.profile) return;
  std::cout << '\n';
  print_ops(profiles);
}

}  // namespace tenon::cli
