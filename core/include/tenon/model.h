// A program that is ready to run on a device.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tenon/config.h"
#include "tenon/signature.h"
#include "tenon/status.h"
#include "tenon/tensor.h"

namespace tenon {

class MemoryBudget;
class Runner;
class Source;

using NamedTensors = std::map<std::string, Tensor>;

struct ModelOptions {
  // A name as tenon/device.h describes. That device is used, or it is an error.
  std::string device = "auto";
  // These two follow the global config where they are not set.
  std::optional<Fallback> fallback;
  std::optional<int> threads;
  // Off, the graph runs as it was imported.
  bool optimize = true;
  // Inputs to treat as `guarantee_const` does: work that depends on them alone is done once, and
  // again only when another tensor is passed. After changing one in place, call its `mark_changed`.
  std::vector<std::string> const_inputs;
  // Fixes the shapes of inputs; -1 leaves a dimension as it is declared.
  std::map<std::string, Ints> shapes;
  // Fixes dimensions by the names that the model gives them, such as "batch".
  std::map<std::string, int64_t> dims;
  // These two follow the config where they are not set.
  std::optional<bool> tf32;
  std::optional<bool> verify_constants;
  // Unset, ops are fused and compiled where the device can. True, all of them run on the device,
  // compiled or in its libraries, or it is INVALID_ARGUMENT. False, they run one by one.
  std::optional<bool> jit_compile;
  // bfloat16 or float16 permits the device to do float32 work in that type. Steps say what it used.
  DType precision = DType::float32;
  // For a decoder's cache: an output that is an input with more rows joined to it gets room for
  // more. When it is fed back, only the new rows are written. Such outputs are read-only, may have
  // gaps, and never change. On a device with its own memory this has no effect.
  bool grow_caches = false;
  // Whether the host's threads spin for a few milliseconds after a run, ready for the next. Unset,
  // they do unless runs are small and far apart. Without spinning, a small run uses one thread.
  std::optional<bool> spin;
  // The most bytes of weights, arenas and running tensors, on the host and on the device each. A
  // load or run that needs more is RESOURCE_EXHAUSTED. By default it is the machine's memory.
  std::optional<int64_t> memory_limit;
};

// One step of a run.
struct StepInfo {
  std::string op;  // "Fusion" for a region of several, "Partition" for a graph compiler's
  std::vector<std::string> fused_ops;
  std::vector<std::string> sources;  // the nodes in the model file that it stands for
  std::string result;                // such as "float32[batch, 10]"
  std::vector<int> reads;            // the positions of the steps whose results it takes
  std::string device;
  std::string kernel;
  std::string precision;
  // Why the model's device did not take this step; empty if it did, or if it is host work.
  std::string refusal;
  // The steps of a subgraph follow that of its If or Loop, one level deeper. `subgraph` is "then",
  // "else" or "body".
  int depth = 0;
  std::string subgraph;
  // From `profile` only. The time is that of all its runs, without the steps of its subgraphs.
  std::string algorithm;
  double milliseconds = 0;
  int64_t runs = 0;
  // Over those runs: two for each multiply-add of a product, and the size of operands and results.
  int64_t flops = 0;
  int64_t bytes = 0;
};

// Copies of a Model share everything. Any number of threads may use one at once.
class Model {
 public:
  // Where outputs without a target are left. On a device that keeps tensors, `kOnDevice` saves
  // their download, and their upload if they are fed to a later run.
  enum class Outputs { kOnHost, kOnDevice };

  // For Tenon's own front ends, and no part of the API. Users call `load`.
  static StatusOr<Model> create(std::shared_ptr<const Source> source, ModelOptions options = {});

  const Signature& signature() const;
  const std::vector<TensorSpec>& inputs() const { return signature().inputs; }
  const std::vector<TensorSpec>& outputs() const { return signature().outputs; }
  const std::map<std::string, std::string>& metadata() const { return signature().metadata; }
  // Such as "CPU:0".
  const std::string& device() const;

  // Inputs are read where they are; one that is not dense is copied first. An output that is named
  // in `targets` is written into that tensor, which must have its type and shape. It may have any
  // strides, and may be an input too. If one does not fit, none is written.
  StatusOr<NamedTensors> run(const NamedTensors& inputs, const NamedTensors& targets = {},
                             Outputs where = Outputs::kOnHost) const;
  // The same in the signature's order. Give an empty Tensor for an input that has a default, and
  // for an output that has no target.
  StatusOr<std::vector<Tensor>> run_in_order(std::span<const Tensor> inputs,
                                             std::span<const Tensor> targets = {},
                                             Outputs where = Outputs::kOnHost) const;

  // Frees the arenas and bindings that are kept for later runs, which will make them again.
  void release_memory() const;

  // The steps for inputs of any shape. FAILED_PRECONDITION if they depend on the inputs.
  StatusOr<std::vector<StepInfo>> explain() const;
  // The graph behind those steps, in the text form, without the values of its weights.
  StatusOr<std::string> graph_text() const;
  // Runs once, and gives the steps that were taken with their algorithms and times.
  StatusOr<std::vector<StepInfo>> profile(const NamedTensors& inputs) const;

 private:
  Model(std::shared_ptr<MemoryBudget> budget, std::shared_ptr<Runner> runner)
      : budget_(std::move(budget)), runner_(std::move(runner)) {}

  std::shared_ptr<MemoryBudget> budget_;
  std::shared_ptr<Runner> runner_;
};

}  // namespace tenon
