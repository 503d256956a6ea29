// The device @NAME@ and its kernels. The kit turns an exception from any of them into an error that
// names the node. They may be called on several threads at once.
#include <tenon/plugin/capabilities.h>
#include <tenon/plugin/registrar.h>

#include <algorithm>
#include <cstdint>

namespace {

namespace plugin = tenon::plugin;
using plugin::Call;

// The simplest kernel is one function. Tensors are dense, and the host has allocated the output.
void run_relu(const Call& call) {
  const float* in = call.input(0).data<float>();
  // A NaN is not less than 0, so it passes through, as the op requires.
  std::transform(in, in + call.input(0).size(), call.output().data<float>(),
                 [](float x) { return x < 0 ? 0 : x; });
}

// A kernel with stages does each piece of work as seldom as it can.
class MatMul {
 public:
  // When a model is loaded; dimensions may be unknown. The host runs a node that is declined.
  static void accept(const Call& call) {
    if (call.input(1).rank() != 2) plugin::decline("the second operand must be one matrix");
    if (call.flag("transpose_a")) plugin::decline("the first operand must not be transposed");
  }

  // Once for a node's attributes and constants. This is the place to pack weights.
  explicit MatMul(const Call& call) : transpose_b_(call.flag("transpose_b")) {}

  // Once for each set of shapes. What it returns is called for each run.
  plugin::Launch bind(const Call& call) const {
    const int64_t depth = call.input(0).dim(-1);
    const int64_t columns = call.output().dim(-1);
    const Sizes sizes{.rows = call.output().size() / columns,
                      .columns = columns,
                      .depth = depth,
                      .b_depth_stride = transpose_b_ ? 1 : columns,
                      .b_column_stride = transpose_b_ ? depth : 1};
    return {.run = [sizes](const Call& run) { multiply(sizes, run); }, .algorithm = "dot products"};
  }

 private:
  struct Sizes {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t b_depth_stride;
    int64_t b_column_stride;
  };

  static void multiply(const Sizes& sizes, const Call& call) {
    const float* a = call.input(0).data<float>();
    const float* b = call.input(1).data<float>();
    float* out = call.output().data<float>();
    for (int64_t i = 0; i < sizes.rows; ++i) {
      for (int64_t j = 0; j < sizes.columns; ++j) {
        double sum = 0;
        for (int64_t k = 0; k < sizes.depth; ++k) {
          sum += double{a[i * sizes.depth + k]} *
                 b[k * sizes.b_depth_stride + j * sizes.b_column_stride];
        }
        out[i * sizes.columns + j] = static_cast<float>(sum);
      }
    }
  }

  bool transpose_b_;
};

// Called for index 0, 1, ... until it fails. This is the first place where a driver may be started.
TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one device");
  return plugin::guard(error, [&] {
    // `tenon check` measures what is claimed here.
    plugin::Capabilities().flag("determinism", true).describe("plain loops on the host", info);
  });
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return plugin::guard(error, [&] {
    plugin::Registrar registrar(host, {.name = "@name@", .version = PLUGIN_VERSION});
    registrar.add_device_type({.name = "@NAME@", .describe = describe});
    registrar.add_function<run_relu>(
        {.op = "Relu", .dtype = TENON_DT_FLOAT, .overwritable_inputs = 1 << 0});
    registrar.add_kernel<MatMul>({.op = "MatMul", .dtype = TENON_DT_FLOAT});
  });
}
