#include <algorithm>

#include "plugins/cpu/primitive.h"

namespace tenon::cpu {
namespace {

struct Pooling {
  static void accept(const Call& call) {
    if (call.input(0).rank() > 5) plugin::decline("more than 3 spatial axes");
    const Windows windows = Windows::of(call);
    for (size_t i = 0; i < windows.strides.size(); ++i) {
      if (windows.dilations[i] != 0) plugin::decline("a dilated window");
      const auto [least, most] = std::minmax(windows.low[i], windows.high[i]);
      if (least == TENON_UNKNOWN_DIM || most >= call.integers("window")[i]) {
        plugin::decline("a window may lie wholly in the padding");
      }
    }
  }

  static Launch bind(const Call& call) {
    const Primitive primitive = Primitive::shared(call, [&] {
      return describe_pooling(call.op() == "MaxPool", image_layout(call.input(0).dims()),
                              image_layout(call.output().dims()), to_sizes(call.integers("window")),
                              Windows::of(call));
    });
    return primitive.launch([](const Primitive& self, const Call& run) {
      self.run(run, {{DNNL_ARG_SRC, run.input(0).data()}, {DNNL_ARG_DST, run.output().data()}});
    });
  }
};

}  // namespace

void add_pooling_kernels(Registrar& registrar) {
  for (const char* op : {"MaxPool", "AveragePool"}) {
    registrar.add_kernel<Pooling>({.op = op, .name = "onednn_pooling", .dtype = TENON_DT_FLOAT});
  }
}

}  // namespace tenon::cpu
