// Says what a JPEG or PNG shows.
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <stb_image.h>
#include <stb_image_resize.h>
#include <tenon/tenon.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "absl/strings/str_format.h"
#include "errors.h"
#include "hub.h"
#include "resnet.h"

namespace {

using Json = nlohmann::json;

struct Options {
  std::string image;
  std::string model = "microsoft/resnet-50";
  std::string onnx;
  std::string device = "auto";
  size_t top = 5;
};

Json read_json(const std::string& path) { return Json::parse(std::ifstream(path)); }

// The middle of the image, as uint8[1, size, size, 3]. `crop` is its share of the shorter side.
tenon::Tensor read_image(const std::string& path, int size, double crop) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!pixels) throw std::runtime_error("cannot read " + path + ": " + stbi_failure_reason());
  const int shorter = std::min(width, height);
  const int side = std::clamp(static_cast<int>(std::lround(shorter * crop)), 1, shorter);
  const int64_t corner = int64_t{(height - side) / 2} * width + (width - side) / 2;
  tenon::Tensor square = tenon::Tensor::allocate(tenon::DType::uint8, {1, size, size, 3}).value();
  if (stbir_resize_uint8_generic(pixels.get() + 3 * corner, side, side, 3 * width,
                                 square.values<uint8_t>().data(), size, size, 0, 3,
                                 STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                 STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr) == 0)
    throw std::runtime_error("cannot resize " + path);
  return square;
}

// The image as the model was trained to see it.
tenon::Tensor prepare(const std::string& path, const Json& recipe) {
  // "size" is a number, or has "shortest_edge", or "height" and "width".
  const tenon::Tensor pixels =
      read_image(path, recipe.at("size").front().get<int>(), recipe.value("crop_pct", 1.0));
  const auto mean = tenon::Tensor::from_values<float>({3}, recipe.at("image_mean"));
  const auto deviation = tenon::Tensor::from_values<float>({3}, recipe.at("image_std"));
  const auto scaled = (tenon::cast(pixels, tenon::DType::float32) / 255 - mean) / deviation;
  return tenon::transpose(scaled, tenon::Ints{0, 3, 1, 2}).value();
}

void classify(const Options& options) {
  // Models and ops alike use this device while the scope lives.
  const tenon::DeviceScope scope = tenon::device(options.device).value();
  const auto file = [&](const std::string& name) {
    return samples::model_file(options.model, name);
  };
  const Json config = read_json(file("config.json"));
  const tenon::Tensor image = prepare(options.image, read_json(file("preprocessor_config.json")));

  tenon::NamedTensors inputs;
  const tenon::Model model = options.onnx.empty()
                                 ? samples::load_resnet(config, file("model.safetensors"), inputs)
                                 : tenon::load(file(options.onnx)).value();
  inputs[model.inputs().at(0).name] = image;
  const tenon::Tensor logits = model.run(inputs).value().at(model.outputs().at(0).name);

  const tenon::Tensor result = tenon::softmax(tenon::cast(logits, tenon::DType::float32)).value();
  const std::span<const float> probabilities = result.values<float>();
  std::vector<size_t> classes(probabilities.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater(), [&](size_t i) { return probabilities[i]; });
  classes.resize(std::min(classes.size(), options.top));
  for (const size_t i : classes) {
    const std::string label = config.at("id2label").at(std::to_string(i));
    absl::PrintF("%6.2f%%  %s\n", 100 * probabilities[i], label);
  }
  std::cerr << "Ran on " << model.device() << ".\n";
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Says what a JPEG or PNG shows.");
  app.option_defaults()->always_capture_default();
  app.add_option("image", options.image, "A JPEG or PNG")->required()->check(CLI::ExistingFile);
  app.add_option("--model", options.model, "A repository on huggingface.co, or a folder");
  app.add_option("--onnx", options.onnx, "An ONNX file in it, to run instead of model.safetensors");
  app.add_option("--device", options.device, "As `tenon devices` lists them");
  app.add_option("--top", options.top, "How many labels to print")->check(CLI::PositiveNumber);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  classify(options);
  return 0;
} catch (const std::exception& error) {
  return samples::report(error);
}
