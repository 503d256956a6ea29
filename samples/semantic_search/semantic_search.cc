// Finds the lines of a text file that are nearest in meaning to a query.
#include <CLI/CLI.hpp>
#include <tenon/tenon.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "errors.h"
#include "hub.h"
#include "word_pieces.h"

namespace {

constexpr size_t kMaxTokens = 256;

struct Options {
  std::string file;
  std::string query;
  std::string model = "Xenova/all-MiniLM-L6-v2";
  std::string onnx = "onnx/model.onnx";
  std::string device = "auto";
  size_t top = 5;
};

struct Match {
  float score;
  int number;
  std::string line;
};

// A unit vector: the direction of the mean of the tokens' states. One load serves every length.
tenon::Tensor embed(const tenon::Model& model, const std::vector<int64_t>& tokens) {
  const auto ids = tenon::Tensor::from_values({1, std::ssize(tokens)}, tokens);
  const tenon::NamedTensors inputs = {{"input_ids", ids.value()},
                                      {"attention_mask", tenon::ones_like(ids).value()},
                                      {"token_type_ids", tenon::zeros_like(ids).value()}};
  const tenon::NamedTensors outputs =
      model.run(inputs, {}, tenon::Model::Outputs::kOnDevice).value();
  // Ops pass a failure along, so an expression needs one check, at its end.
  const auto sum = tenon::reduce_sum(outputs.at(model.outputs().at(0).name), tenon::Ints{0, 1});
  return (sum * tenon::rsqrt(tenon::reduce_sum(sum * sum))).value();
}

void search(const Options& options) {
  // Models and ops alike use this device while the scope lives.
  const tenon::DeviceScope scope = tenon::device(options.device).value();
  std::ifstream file(options.file);
  if (!file) throw std::runtime_error("cannot read " + options.file);
  const samples::WordPieces tokenizer(samples::model_file(options.model, "vocab.txt"));
  const tenon::Model model = tenon::load(samples::model_file(options.model, options.onnx)).value();
  const tenon::Tensor query = embed(model, tokenizer.encode(options.query, kMaxTokens));

  std::vector<Match> matches;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    absl::StripAsciiWhitespace(&line);
    if (line.empty()) continue;
    const tenon::Tensor meaning = embed(model, tokenizer.encode(line, kMaxTokens));
    const tenon::Tensor cosine = tenon::reduce_sum(meaning * query).value().to_host().value();
    matches.push_back({cosine.values<float>()[0], number, line});
  }
  if (matches.empty()) throw std::runtime_error(options.file + " has no text");

  std::ranges::stable_sort(matches, std::greater(), &Match::score);
  matches.resize(std::min(matches.size(), options.top));
  for (const Match& match : matches)
    absl::PrintF("%7.4f  %3d: %s\n", match.score, match.number, match.line);
  std::cerr << "Ran on " << model.device() << ".\n";
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Finds the lines of a text file that are nearest in meaning to a query.");
  app.option_defaults()->always_capture_default();
  app.add_option("file", options.file, "Text in UTF-8")->required()->check(CLI::ExistingFile);
  app.add_option("query", options.query, "What to look for")->required();
  app.add_option("--model", options.model, "A repository on huggingface.co, or a folder");
  app.add_option("--onnx", options.onnx, "The ONNX file in it");
  app.add_option("--device", options.device, "As `tenon devices` lists them");
  app.add_option("--top", options.top, "How many lines to print")->check(CLI::PositiveNumber);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  search(options);
  return 0;
} catch (const std::exception& error) {
  return samples::report(error);
}
