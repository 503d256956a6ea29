// devices, ops, inspect and explain.
#include <algorithm>
#include <iostream>

#include "core/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/feeds.h"
#include "frontends/cli/output.h"
#include "frontends/cli/page/page.h"
#include "frontends/cli/profile_report.h"
#include "frontends/cli/whole_file.h"
#include "frontends/onnx/importer.h"
#include "frontends/tensorflow/importer.h"

namespace tenon::cli {
namespace {

struct CapabilityJson {
  Json operator()(const std::vector<DType>& types) const {
    Json names = Json::array();
    for (const DType dtype : types) names.push_back(name(dtype));
    return names;
  }
  template <typename T>
  Json operator()(const T& value) const {
    return value;
  }
};

Json to_json(const DeviceInfo& device) {
  Json capabilities = Json::object();
  for (const auto& [name, value] : device.capabilities)
    capabilities[name] = std::visit(CapabilityJson{}, value);
  return {{"name", device.name},
          {"type", device.type},
          {"plugin", device.plugin},
          {"description", device.description},
          {"capabilities", capabilities}};
}

Json to_json(const PluginInfo& plugin) {
  if (!plugin.status.ok())
    return {{"path", plugin.path}, {"loaded", false}, {"error", to_string(plugin.status)}};
  return {{"path", plugin.path},
          {"loaded", true},
          {"name", plugin.name},
          {"version", plugin.version},
          {"libraries", plugin.libraries},
          {"device_types", plugin.device_types},
          {"ops", plugin.ops},
          {"num_kernels", plugin.kernels.size()}};
}

Json to_json(const TensorSpec& spec) {
  Json shape = spec.shape ? Json::array() : Json();
  for (const Extent& extent : spec.shape.value_or(std::vector<Extent>())) {
    shape.push_back(extent.size >= 0 ? Json(extent.size)
                                     : (extent.name.empty() ? Json() : Json(extent.name)));
  }
  return {{"name", spec.name},
          {"dtype", name(spec.dtype)},
          {"shape", shape},
          {"has_default", spec.has_default},
          {"is_sequence", spec.is_sequence},
          {"is_optional", spec.is_optional}};
}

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

template <typename T>
Json to_json(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(to_json(item));
  return list;
}

void print_section(const char* title, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  std::cout << title << '\n';
  print_table(rows, "  ");
}

std::vector<Row> spec_rows(const std::vector<TensorSpec>& specs) {
  std::vector<Row> rows;
  rows.reserve(specs.size());
  for (const TensorSpec& spec : specs)
    rows.push_back({spec.name, type_string(spec), spec.has_default ? "optional" : ""});
  return rows;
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
  if (arguments.json)
    return print_json({{"device", model.device()}, {"steps", to_json(page.steps)}});
  std::cout << "Wrote " << *arguments.html << '\n';
}

}  // namespace

void show_devices(const Arguments& arguments) {
  Json unavailable = Json::object();
  for (const auto& [type, reason] : unavailable_device_types())
    unavailable[type] = to_string(reason);
  if (arguments.json) {
    return print_json({{"devices", to_json(list_devices())},
                       {"plugins", to_json(list_plugins())},
                       {"unavailable", unavailable}});
  }
  std::vector<Row> devices;
  for (const DeviceInfo& device : list_devices()) {
    devices.push_back({device.name, device.description});
    for (const auto& [name, value] : device.capabilities) {
      devices.push_back({"", cat("  ", name, ": ", tenon::to_string(value))});
    }
  }
  for (const auto& item : unavailable.items())
    devices.push_back({item.key(), "no device: " + item.value().get<std::string>()});
  print_section("Devices", devices.empty() ? std::vector<Row>{{"none"}} : devices);

  std::vector<Row> loaded;
  std::vector<Row> failed;
  for (const PluginInfo& plugin : list_plugins()) {
    if (plugin.status.ok()) {
      loaded.push_back({plugin.name, plugin.version, cat(plugin.kernels.size(), " kernels"),
                        plugin.libraries, plugin.path});
    } else {
      failed.push_back({std::string(plugin.status.message())});
    }
  }
  print_section("Plugins", loaded);
  print_section("Not loaded", failed);
}

void show_ops(const Arguments& arguments) {
  const std::vector<std::string> of_onnx = onnx::supported_ops();
  const std::vector<std::string> of_tensorflow = tensorflow::supported_ops();
  if (arguments.json) return print_json({{"onnx", of_onnx}, {"tensorflow", of_tensorflow}});
  for (const std::string& op : arguments.tensorflow ? of_tensorflow : of_onnx)
    std::cout << op << '\n';
}

void inspect_model(const Arguments& arguments) {
  const Signature signature = unwrap(inspect(arguments.model, arguments.part));
  if (arguments.json) {
    return print_json({{"metadata", signature.metadata},
                       {"inputs", to_json(signature.inputs)},
                       {"outputs", to_json(signature.outputs)},
                       {"ops", signature.op_counts}});
  }
  std::vector<Row> facts;
  facts.reserve(signature.metadata.size());
  for (const auto& [key, value] : signature.metadata) facts.push_back({key, value});
  std::vector<Row> ops;
  ops.reserve(signature.op_counts.size());
  for (const auto& [op, count] : signature.op_counts) ops.push_back({op, cat(count)});
  print_section("Model", facts);
  print_section("Inputs", spec_rows(signature.inputs));
  print_section("Outputs", spec_rows(signature.outputs));
  print_section("Ops", ops);
}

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
  if (arguments.json) return print_json({{"device", model.device()}, {"steps", to_json(steps)}});
  print_steps(steps, timed);
}

}  // namespace tenon::cli
