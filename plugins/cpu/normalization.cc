#include <algorithm>
#include <cmath>

#include "plugins/cpu/primitive.h"
#include "plugins/cpu/routines.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// Below this many elements, one thread finds the maxima sooner than several.
constexpr int64_t kMinParallelSize = 1 << 14;

int64_t row_count(const Call& call) { return call.output().size() / call.output().dim(-1); }

// The output as a matrix whose rows run along the last axis.
Layout as_rows(const Call& call) { return dense_layout({row_count(call), call.output().dim(-1)}); }

// By the formula, a row whose maximum is NaN or infinite is all NaN. oneDNN gives numbers there.
void softmax_of_rows(const Primitive& primitive, const Call& call) {
  static const Reduction maximum = find_reduction(TENON_LOOP_MAX, TENON_DT_FLOAT);
  const int64_t length = call.output().dim(-1);
  const int64_t rows = row_count(call);
  const auto* input = call.input(0).data<float>();
  auto* output = call.output().data<float>();
  auto* maxima = static_cast<float*>(primitive.end_of_scratch(call));
  const int threads = rows * length < kMinParallelSize ? 1 : thread_count(call);
  parallel_for(threads, rows, [&](int /*thread*/, int64_t begin, int64_t end) {
    maximum.start(maxima + begin, end - begin);
    maximum.add(input + begin * length, end - begin, length, maxima + begin);
  });
  primitive.run(call, {{DNNL_ARG_SRC, input}, {DNNL_ARG_DST, output}});
  for (int64_t row = 0; row < rows; ++row) {
    if (!std::isfinite(maxima[row])) std::fill_n(output + row * length, length, NAN);
  }
}

struct Softmax {
  static void accept(const Call& call) {
    // oneDNN has only slow code for the others, and the decomposition's loops are faster.
    if (call.integer("axis") != call.output().rank() - 1) plugin::decline("not over the last axis");
  }

  static Launch bind(const Call& call) {
    const Primitive primitive =
        Primitive::shared(call, [&] { return describe_softmax(as_rows(call)); });
    return primitive.launch(softmax_of_rows, row_count(call) * sizeof(float));
  }
};

struct LayerNorm {
  static Launch bind(const Call& call) {
    const Primitive primitive = Primitive::shared(call, [&] {
      return describe_layer_norm(as_rows(call), static_cast<float>(call.real("epsilon")),
                                 static_cast<bool>(call.input(1)),
                                 static_cast<bool>(call.input(2)));
    });
    return primitive.launch([](const Primitive& self, const Call& run) {
      self.run(run, {{DNNL_ARG_SRC, run.input(0).data()},
                     {DNNL_ARG_SCALE, address_of(run.input(1))},
                     {DNNL_ARG_SHIFT, address_of(run.input(2))},
                     {DNNL_ARG_DST, run.output().data()}});
    });
  }
};

}  // namespace

void add_normalization_kernels(Registrar& registrar) {
  // LogSoftmax is left to its decomposition: oneDNN's is off by 1e-6 where the result is near 0.
  registrar.add_kernel<Softmax>({.op = "Softmax",
                                 .name = "onednn_softmax",
                                 .dtype = TENON_DT_FLOAT,
                                 .overwritable_inputs = 1});
  registrar.add_kernel<LayerNorm>({.op = "LayerNorm",
                                   .name = "onednn_layer_norm",
                                   .dtype = TENON_DT_FLOAT,
                                   .overwritable_inputs = 1});
}

}  // namespace tenon::cpu
