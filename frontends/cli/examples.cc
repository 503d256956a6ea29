#include "frontends/cli/examples.h"

#include <array>

#include "core/error.h"

namespace tenon::cli {
namespace {

struct Example {
  std::string_view command;
  std::string_view purpose;
  std::string_view arguments;
};

// tests/docs/test_help.py runs each of them.
constexpr auto kExamples = std::to_array<Example>({
    {"", "What a model takes and gives", "inspect model.onnx"},
    {"", "Run it", "run model.onnx --inputs inputs.npz --output outputs.npz"},
    {"", "See where each step runs, and for how long", "explain model.onnx --html model.html"},
    {"", "The options and examples of one command", "run --help"},
    {"devices", "What is here, and why a device is missing", ""},
    {"devices", "With a plugin from elsewhere", "--plugin ./libtenon_acme.so --json"},
    {"ops", "ONNX's", ""},
    {"ops", "TensorFlow's", "--tensorflow"},
    {"inspect", "An ONNX model", "model.onnx"},
    {"inspect", "One signature of a SavedModel", "saved_model --signature serving_default"},
    {"run", "Show the start of each output", "model.onnx --input images=images.npy"},
    {"run", "Save the outputs", "model.onnx --inputs inputs.npz --output outputs.npz"},
    {"run", "On this device alone, or fail",
     "model.onnx --inputs inputs.npz --device CPU --fallback error"},
    {"bench", "On a made-up input", "model.onnx --shape images=32x1x8x8 --seconds 1"},
    {"bench", "On one thread, for a script",
     "model.onnx --inputs inputs.npz --threads 1 --seconds 1 --json"},
    {"bench", "Which ops take the time", "model.onnx --seconds 1 --profile --trace trace.json"},
    {"explain", "Each step's device, kernel and precision", "model.onnx"},
    {"explain", "A page with the graph and its times",
     "model.onnx --inputs inputs.npz --html model.html"},
    {"explain", "The graph after optimising", "model.onnx --graph"},
    {"test", "Each folder in it has model.onnx and test_data_set_0", "cases"},
    {"test", "Without the optimiser, on the reference device",
     "cases --device REFERENCE --no-optimize"},
    {"check", "Every case", "./libtenon_acme.so"},
    {"check", "One op, with the reason for each case that is declined",
     "./libtenon_acme.so --filter Softmax --verbose"},
    {"compare", "The CPU against the reference device",
     "model.onnx --inputs inputs.npz --device CPU"},
    {"compare", "With a looser bound, and a folder for any reproducer",
     "model.onnx --tolerance 1e-3 --output reproducer"},
    {"new-plugin", "A project for the device ACME", "acme acme-plugin"},
});

}  // namespace

std::string examples_for(std::string_view command) {
  std::string text = "Examples:";
  for (const Example& example : kExamples) {
    if (example.command != command) continue;
    text += cat("\n  # ", example.purpose, "\n  tenon");
    for (const std::string_view words : {command, example.arguments}) {
      if (!words.empty()) text += cat(" ", words);
    }
  }
  return text;
}

}  // namespace tenon::cli
