#include "plugins/cpu/onednn.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// The output as a matrix whose rows run along the last axis.
Layout as_rows(const Call& call) {
  const int64_t length = call.output().dim(-1);
  return dense_layout({call.output().size() / length, length});
}

struct Softmax {
  static void accept(const Call& call) {
    // oneDNN has only slow code for the others, and the decomposition's loops are faster.
    if (call.integer("axis") != call.output().rank() - 1) plugin::decline("not over the last axis");
  }

  explicit Softmax(const Call& /*call*/) {}

  static Launch bind(const Call& call) {
    const ThreadScope threads(call);
    const Primitive primitive(describe_softmax(call.op() == "LogSoftmax", as_rows(call)));
    return primitive.launch([](const Primitive& self, const Call& run) {
      self.run(run, {{DNNL_ARG_SRC, run.input(0).data()}, {DNNL_ARG_DST, run.output().data()}});
    });
  }
};

struct LayerNorm {
  static void accept(const Call& /*call*/) {}

  explicit LayerNorm(const Call& /*call*/) {}

  static Launch bind(const Call& call) {
    const ThreadScope threads(call);
    const Primitive primitive(
        describe_layer_norm(as_rows(call), static_cast<float>(call.real("epsilon")),
                            static_cast<bool>(call.input(1)), static_cast<bool>(call.input(2))));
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
  for (const char* op : {"Softmax", "LogSoftmax"}) {
    registrar.add_kernel<Softmax>(
        {.op = op, .name = "onednn_softmax", .dtype = TENON_DT_FLOAT, .overwritable_inputs = 1});
  }
  registrar.add_kernel<LayerNorm>({.op = "LayerNorm",
                                   .name = "onednn_layer_norm",
                                   .dtype = TENON_DT_FLOAT,
                                   .overwritable_inputs = 1});
}

}  // namespace tenon::cpu
