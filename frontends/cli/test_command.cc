// test: a case is a folder with model.onnx and test_data_set_N/{input,output}_N.pb.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "core/elements.h"
#include "core/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/output.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

// Those of ONNX's own runner.
constexpr double kRelativeTolerance = 1e-3;
constexpr double kBFloat16Tolerance = 1.0 / 64;
constexpr double kAbsoluteTolerance = 1e-7;

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.is_directory(error)) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

std::vector<fs::path> cases_in(const fs::path& folder) {
  const auto is_case = [](const fs::path& path) {
    std::error_code error;
    return fs::exists(path / "model.onnx", error);
  };
  if (is_case(folder)) return {folder};
  std::vector<fs::path> cases = folders_in(folder);
  std::erase_if(cases, std::not_fn(is_case));
  if (cases.empty())
    fail(StatusCode::kNotFound, folder.string(), ": no model.onnx here or one folder down");
  return cases;
}

bool elements_agree(const Tensor& actual, const Tensor& expected, int64_t i) {
  if (!is_floating(actual.dtype())) return format_element(actual, i) == format_element(expected, i);
  const double a = element_as_double(actual, i);
  const double e = element_as_double(expected, i);
  if (!std::isfinite(e)) return a == e || (std::isnan(a) && std::isnan(e));
  const double relative =
      actual.dtype() == DType::bfloat16 ? kBFloat16Tolerance : kRelativeTolerance;
  return std::abs(a - e) <= kAbsoluteTolerance + relative * std::abs(e);
}

void compare(const Tensor& actual, const Tensor& expected) {
  if (!actual || !expected) {
    if (actual || expected) invalid("expected ", expected ? "a value, got none" : "no value");
    return;
  }
  if (is_sequence(actual) && is_sequence(expected)) {
    const std::vector<Tensor> got = unwrap(sequence_elements(actual));
    const std::vector<Tensor> wanted = unwrap(sequence_elements(expected));
    if (got.size() != wanted.size())
      invalid("expected ", wanted.size(), " tensors, got ", got.size());
    for (size_t i = 0; i < got.size(); ++i)
      with_context([&] { return cat("tensor ", i); }, [&] { compare(got[i], wanted[i]); });
    return;
  }
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    invalid("expected ", type_string(expected), ", got ", type_string(actual));
  }
  if (std::memcmp(actual.data(), expected.data(), actual.byte_size()) == 0) return;

  for (int64_t i = 0; i < actual.size(); ++i) {
    if (elements_agree(actual, expected, i)) continue;
    invalid("element ", i, ": expected ", format_element(expected, i), ", got ",
            format_element(actual, i));
  }
}

void run_data_set(const Model& model, const fs::path& set) {
  NamedTensors feeds;
  for (const TensorSpec& input : model.inputs()) {
    if (input.has_default && !input.is_optional) continue;
    const fs::path file = set / cat("input_", feeds.size(), ".pb");
    feeds[input.name] = unwrap(read_value(file, input));
  }
  const NamedTensors outputs = unwrap(model.run(feeds));
  for (size_t i = 0; i < model.outputs().size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    const Tensor expected = unwrap(read_value(set / cat("output_", i, ".pb"), model.outputs()[i]));
    with_context([&] { return cat(set.filename().string(), ", output '", name, "'"); },
                 [&] { compare(outputs.at(name), expected); });
  }
}

void run_case(const fs::path& folder, const ModelOptions& options) {
  const Model model = unwrap(load(folder / "model.onnx", options));
  std::vector<fs::path> sets = folders_in(folder);
  std::erase_if(sets, [](const fs::path& set) {
    return !set.filename().string().starts_with("test_data_set_");
  });
  if (sets.empty()) fail(StatusCode::kNotFound, "there is no test_data_set_0");
  for (const fs::path& set : sets) run_data_set(model, set);
}

}  // namespace

void test_folders(const Arguments& arguments) {
  std::vector<fs::path> cases;
  for (const std::string& folder : arguments.folders)
    std::ranges::copy(cases_in(folder), std::back_inserter(cases));

  Json results = Json::array();
  std::map<std::string, size_t> counts;
  for (const fs::path& folder : cases) {
    const Status status = catching([&] { run_case(folder, arguments.options); });
    const std::string outcome =
        status.ok() ? "passed" : (absl::IsUnimplemented(status) ? "refused" : "failed");
    const std::string message = status.ok() ? "" : to_string(status);
    ++counts[outcome];
    results.push_back({{"path", folder.string()}, {"outcome", outcome}, {"message", message}});
    if (!arguments.json)
      std::cout << outcome << "  " << folder.string() << (status.ok() ? "" : "  " + message) << '\n'
                << std::flush;
  }
  if (arguments.json) {
    print_json({{"cases", results},
                {"passed", counts["passed"]},
                {"refused", counts["refused"]},
                {"failed", counts["failed"]}});
  } else {
    std::cout << counts["passed"] << " passed, " << counts["refused"] << " refused, "
              << counts["failed"] << " failed\n";
  }
  if (counts["passed"] < cases.size()) {
    fail(counts["failed"] > 0 ? StatusCode::kFailedPrecondition : StatusCode::kUnimplemented,
         cases.size() - counts["passed"], " of ", cases.size(), " cases did not pass");
  }
}

}  // namespace tenon::cli
