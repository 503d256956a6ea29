// The device NPU: it claims the nodes that its SDK has layers for, and gives the SDK whole
// partitions of them. Compiling is slow, so the blobs are kept on disk.
#include <algorithm>
#include <map>
#include <optional>

#include "sdk.h"
#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/disk_cache.h"
#include "tenon/plugin/registrar.h"

namespace {

using tenon::plugin::Call;
using tenon::plugin::decline;
using tenon::plugin::Dims;
using tenon::plugin::Launch;
using tenon::plugin::Node;
using tenon::plugin::Operand;

sdk::Kind kind_of(const Node& node) {
  if (node.op() == "MatMul") return sdk::Kind::kMatMul;
  if (node.op() == "Add") return sdk::Kind::kAdd;
  if (node.op() == "Mul") return sdk::Kind::kMul;
  if (node.op() == "Relu") return sdk::Kind::kRelu;
  if (node.op() == "Tanh") return sdk::Kind::kTanh;
  decline("the SDK has no such layer");
}

// Whether broadcasting `part` to `whole` merely repeats it.
bool repeats_into(Dims part, Dims whole) {
  while (!part.empty() && part.front() == 1) part = part.subspan(1);
  return std::ranges::equal(part, whole.last(part.size()));
}

sdk::Network translate(const Call& call) {
  const TenonGraph& graph = *call.node().graph;
  sdk::Network network{.sizes = std::vector<int64_t>(graph.num_values)};
  for (int i = 0; i < call.num_inputs(); ++i) network.sizes[i] = call.input(i).size();
  for (const TenonGraphNode* member : std::span(graph.nodes, graph.num_nodes)) {
    const Node node(member->node);
    network.sizes[member->outputs[0]] = node.output().size();
    network.layers.push_back({.kind = kind_of(node),
                              .a = member->inputs[0],
                              .b = member->inputs[node.num_inputs() - 1],
                              .result = member->outputs[0],
                              .depth = node.op() == "MatMul" ? node.input(1).dim(0) : 0});
  }
  return network;
}

class Partition {
 public:
  // The host asks about one node at a time.
  static void accept(const Call& call) {
    if (kind_of(call) != sdk::Kind::kMatMul) {
      for (int i = 0; i < call.num_inputs(); ++i) {
        if (!repeats_into(call.input(i).dims(), call.output().dims()))
          decline("the SDK broadcasts only along leading axes");
      }
    } else if (call.input(1).rank() != 2 || call.flag("transpose_a") || call.flag("transpose_b")) {
      decline("the SDK multiplies only by one matrix, without transposes");
    }
  }

  // From here on, the call's node is a whole partition.
  explicit Partition(const Call& call) : executable_(load_or_compile(call)) {
    for (int i = 0; i < call.num_inputs(); ++i) {
      const Operand input = call.input(i);
      if (!input.is_constant()) continue;
      const std::span values(input.constant<float>(), input.size());
      std::ranges::transform(values, std::back_inserter(weights_[i]), sdk::to_word);
    }
  }

  Launch bind(const Call& /*call*/) const {
    return {.run = [this](const Call& call) { run(call); },
            .scratch_size = executable_.memory_size() * sizeof(sdk::Word),
            .algorithm = was_cached_ ? "from the cache" : "compiled",
            .precision = "bfloat16"};
  }

 private:
  // The blob holds no weights, so the graph's key and the SDK's version are all that it depends on.
  std::string load_or_compile(const Call& call) {
    const tenon::plugin::DiskCache cache("graph_compiler");
    const std::string key = std::string(sdk::kVersion) + "\n" + call.node().graph->key;
    std::optional<std::string> blob = cache.find(key);
    was_cached_ = blob.has_value();
    if (!was_cached_) cache.store(key, blob.emplace(sdk::compile(translate(call))));
    return *blob;
  }

  void run(const Call& call) const {
    auto* const memory = static_cast<sdk::Word*>(call.scratch());
    for (int i = 0; i < call.num_inputs(); ++i) {
      const std::span<sdk::Word> tensor = executable_.tensor(memory, i);
      if (call.input(i).is_constant()) {
        std::ranges::copy(weights_.at(i), tensor.begin());
      } else {
        std::ranges::transform(std::span(call.input(i).data<float>(), tensor.size()),
                               tensor.begin(), sdk::to_word);
      }
    }
    executable_.run(memory);
    for (int i = 0; i < call.num_outputs(); ++i) {
      std::ranges::transform(executable_.tensor(memory, call.node().graph->outputs[i]),
                             call.output(i).data<float>(), sdk::to_float);
    }
  }

  bool was_cached_ = false;
  sdk::Executable executable_;
  std::map<int, std::vector<sdk::Word>> weights_;
};

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return TENON_NOT_FOUND;
  return tenon::plugin::guard(error, [&] {
    tenon::plugin::Capabilities()
        .flag("static_shapes", true)
        .text("needs_precision", "bfloat16")
        .flag("determinism", true)
        .describe("An imitation of an NPU", info);
  });
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] {
    tenon::plugin::Registrar registrar(host, {.name = "graph_compiler", .version = sdk::kVersion});
    registrar.add_device_type({.name = "NPU", .describe = describe});
    registrar.add_kernel<Partition>({.op = TENON_OP_GRAPH, .name = "sdk", .dtype = TENON_DT_FLOAT});
  });
}
