// devices, ops and inspect.
#include <iostream>

#include "core/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/output.h"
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

}  // namespace tenon::cli
