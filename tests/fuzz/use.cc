#include "tests/fuzz/use.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/elements.h"
#include "core/error.h"
#include "core/host_memory.h"
#include "tenon/cancellation.h"
#include "tenon/limits.h"

namespace tenon::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMemoryLimit = 16 << 20;
// A step cannot be interrupted, and a product of tensors of this size ends soon enough.
constexpr int64_t kTensorBytes = 32 << 10;

StatusOr<NamedTensors> made_up_inputs(const Model& model) {
  return catching([&] {
    NamedTensors inputs;
    for (const TensorSpec& spec : model.inputs()) {
      if (spec.has_default || spec.is_sequence) continue;
      Ints shape;
      for (const Extent& extent : spec.shape.value_or(std::vector<Extent>(2)))
        shape.push_back(extent.size >= 0 ? extent.size : 2);
      const Tensor& tensor = inputs[spec.name] = unwrap(Tensor::allocate(spec.dtype, shape));
      if (info(spec.dtype).bits == 0) continue;
      std::fill_n(static_cast<char*>(tensor.data()), tensor.byte_size(), 0);
      for (int64_t i = 0; is_real(spec.dtype) && i < tensor.size(); ++i)
        set_element(tensor, i, (i + 1) % 3);
    }
    return inputs;
  });
}

}  // namespace

void expect_no_internal_error(const Status& status) {
  if (status.code() != StatusCode::kInternal) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

void load_and_run(const std::function<StatusOr<Model>(const ModelOptions&)>& load) {
  const DeadlineScope deadline(std::chrono::seconds(1));
  const StatusOr<Model> model = load({.device = "REFERENCE", .memory_limit = kMemoryLimit});
  expect_no_internal_error(model.status());
  if (!model.ok()) return;
  if (const auto inputs = made_up_inputs(*model); inputs.ok())
    expect_no_internal_error(model->run(*inputs).status());
}

void load_and_run(std::string_view bytes) {
  load_and_run(
      [&](const ModelOptions& options) { return load(std::as_bytes(std::span(bytes)), options); });
}

std::string scratch_file(const std::string& name, std::string_view bytes) {
  const fs::path path = fs::temp_directory_path() / cat("tenon_fuzz_", getpid()) / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace tenon::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tenon::check(tenon::config::set_limit("tensor_bytes", tenon::fuzz::kTensorBytes));
  tenon::fuzz::try_input({data, size});
  return 0;
}
