#include "resnet.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace samples {
namespace {

using absl::StrCat;
using absl::Substitute;

std::string window(int64_t size, int stride) {
  return Substitute(
      "strides = [$0, $0], dilations = [1, 1], low = [$1, $1], high = [$1, $1], "
      "channels_last = false",
      stride, size / 2);
}

// Each method adds to the graph, and gives the name of its result.
struct Writer {
  template <typename... Operands>
  std::string node(const char* format, const Operands&... operands) {
    std::string name = StrCat("%v", count++);
    absl::StrAppend(&nodes, name, " = ", Substitute(format, operands...), "\n");
    return name;
  }

  std::string weight(const std::string& name) {
    if (!published.contains(name)) throw std::runtime_error("the weights lack " + name);
    used[name] = published.at(name);
    absl::StrAppend(&inputs, "input %\"", name, "\": ", type_string(used[name]), "\n");
    return StrCat("%\"", name, "\"");
  }

  // A convolution and its batch norm, which Tenon folds into the weights.
  std::string convolve(const std::string& x, const std::string& layer, int stride) {
    const std::string kernel = weight(layer + ".convolution.weight");
    const tenon::Tensor& values = used[layer + ".convolution.weight"];
    const auto norm = [&](const char* part) {
      return node("Reshape($0) {shape = [$1, 1, 1]}", weight(layer + ".normalization." + part),
                  values.dim(0));
    };
    const std::string spread =
        node("Sqrt($0)", node("Add($0, float32[]{1e-5})", norm("running_var")));
    const std::string scale = node("Div($0, $1)", norm("weight"), spread);
    const std::string centre = node("Mul($0, $1)", norm("running_mean"), scale);
    const std::string shift = node("Sub($0, $1)", norm("bias"), centre);
    const std::string y = node("Conv($0, $1) {$2}", x, kernel, window(values.dim(-1), stride));
    return node("Add($0, $1)", node("Mul($0, $1)", y, scale), shift);
  }

  // The first 3x3 convolution takes the stride.
  std::string block(const std::string& x, const std::string& name, bool bottleneck, int stride) {
    std::string y = convolve(x, name + ".layer.0", bottleneck ? 1 : stride);
    y = convolve(node("Relu($0)", y), name + ".layer.1", bottleneck ? stride : 1);
    if (bottleneck) y = convolve(node("Relu($0)", y), name + ".layer.2", 1);
    const bool projects = published.contains(name + ".shortcut.convolution.weight");
    const std::string shortcut = projects ? convolve(x, name + ".shortcut", stride) : x;
    return node("Relu($0)", node("Add($0, $1)", y, shortcut));
  }

  tenon::NamedTensors published;
  tenon::NamedTensors used;
  std::string inputs = "input %image: float32[1, 3, height, width]\n";
  std::string nodes;
  int count = 0;
};

}  // namespace

tenon::Model load_resnet(const nlohmann::json& config, const std::string& safetensors,
                         tenon::NamedTensors& weights) {
  if (config.value("model_type", "") != "resnet" || config.value("hidden_act", "relu") != "relu" ||
      config.value("downsample_in_first_stage", false) ||
      config.value("downsample_in_bottleneck", false))
    throw std::runtime_error("this is not a plain ResNet: name its ONNX file with --onnx");
  const bool bottleneck = config.at("layer_type") == "bottleneck";
  const std::vector<int> depths = config.at("depths");

  Writer graph{.published = tenon::read_tensors(safetensors).value()};
  std::string x = graph.node("Relu($0)", graph.convolve("%image", "resnet.embedder.embedder", 2));
  x = graph.node("MaxPool($0) {window = [3, 3], $1}", x, window(3, 2));
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    for (int i = 0; i < depths[stage]; ++i) {
      const std::string name = StrCat("resnet.encoder.stages.", stage, ".layers.", i);
      x = graph.block(x, name, bottleneck, stage > 0 && i == 0 ? 2 : 1);
    }
  }
  const std::string classes = graph.weight("classifier.1.weight");
  x = graph.node("Reshape($0) {shape = [1, $1]}", graph.node("Mean($0) {axes = [2, 3]}", x),
                 graph.used["classifier.1.weight"].dim(1));
  x = graph.node("MatMul($0, $1) {transpose_b = true}", x, classes);
  x = graph.node("Add($0, $1)", x, graph.weight("classifier.1.bias"));

  weights = graph.used;
  tenon::ModelOptions options;
  for (const auto& [name, value] : weights) options.const_inputs.push_back(name);
  const std::string text = StrCat("tenon_graph 1\n", graph.inputs, graph.nodes, "return ", x);
  return tenon::load(std::as_bytes(std::span(text)), options).value();
}

}  // namespace samples
