#include "frontends/cli/feeds.h"

#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/memory_budget.h"
#include "core/runtime/inputs.h"

namespace tenon::cli {
namespace {

Tensor made_up(DType dtype, const Ints& shape) {
  Tensor tensor = unwrap(Tensor::allocate(dtype, shape));
  std::mt19937 random(tensor.size());
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int64_t i = 0; i < tensor.size(); ++i)
    set_element(tensor, i, is_floating(dtype) ? uniform(random) : 1.0);
  return tensor;
}

std::map<std::string, int64_t> named_sizes(const Model& model, const NamedTensors& feeds) {
  std::map<std::string, int64_t> sizes;
  for (const TensorSpec& spec : model.inputs()) {
    const auto fed = feeds.find(spec.name);
    if (fed == feeds.end() || !spec.shape || std::ssize(*spec.shape) != fed->second.rank())
      continue;
    for (int axis = 0; axis < fed->second.rank(); ++axis)
      sizes[(*spec.shape)[axis].name] = fed->second.shape()[axis];
  }
  sizes.erase("");
  return sizes;
}

// Exporters name a decoder's dimensions by sums, such as "past_length + length".
int64_t size_named(const std::string& name, const std::map<std::string, int64_t>& sizes) {
  if (const auto known = sizes.find(name); known != sizes.end()) return known->second;
  int64_t sum = 0;
  for (const absl::string_view part : absl::StrSplit(name, '+')) {
    const std::string term(absl::StripAsciiWhitespace(part));
    const auto known = sizes.find(term);
    uint32_t number = 0;
    sum += known != sizes.end() ? known->second : (absl::SimpleAtoi(term, &number) ? number : 1);
  }
  return sum;
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& text) {
  const size_t sign = text.find('=');
  if (sign == std::string::npos || sign == 0) invalid("expected a name and '=' in '", text, "'");
  return {text.substr(0, sign), text.substr(sign + 1)};
}

std::pair<std::string, Ints> parse_shape(const std::string& text) {
  const auto [name, dims] = split_assignment(text);
  Ints shape;
  if (dims.empty()) return {name, shape};
  for (const absl::string_view dim : absl::StrSplit(dims, 'x')) {
    if (!absl::SimpleAtoi(dim, &shape.emplace_back()) || shape.back() < 0) {
      invalid("expected a shape such as 1x128, got '", dims, "'");
    }
  }
  return {name, shape};
}

NamedTensors read_feeds(const Arguments& arguments, const Model& model) {
  const LoadScope reading(arguments.options.memory_limit);
  NamedTensors feeds;
  for (const std::string& file : arguments.input_files) {
    for (const auto& [name, tensor] : unwrap(read_tensors(file))) feeds[name] = tensor;
  }
  for (const std::string& input : arguments.inputs) {
    const auto [name, file] = split_assignment(input);
    feeds[name] = unwrap(read_value(file, model.inputs()[input_position(model.signature(), name)]));
  }
  return feeds;
}

NamedTensors complete_feeds(const Arguments& arguments, const Model& model) {
  NamedTensors feeds = read_feeds(arguments, model);
  for (const std::string& text : arguments.shapes) {
    const auto [name, shape] = parse_shape(text);
    if (feeds.contains(name)) invalid("input '", name, "' is given twice");
    feeds[name] = made_up(model.inputs()[input_position(model.signature(), name)].dtype, shape);
  }
  const std::map<std::string, int64_t> sizes = named_sizes(model, feeds);
  for (const TensorSpec& spec : model.inputs()) {
    if (spec.has_default || feeds.contains(spec.name)) continue;
    if (spec.is_sequence) invalid("'", spec.name, "' is a sequence; give it with --input");
    if (!spec.shape)
      invalid("the model does not say what shape '", spec.name, "' has; give it with --shape");
    Ints shape;
    for (const Extent& extent : *spec.shape)
      shape.push_back(extent.size >= 0 ? extent.size : size_named(extent.name, sizes));
    feeds[spec.name] = made_up(spec.dtype, shape);
  }
  return feeds;
}

}  // namespace tenon::cli
