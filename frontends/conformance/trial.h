// One form, at one type, on the device under test and on the oracle.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "frontends/conformance/data.h"
#include "frontends/conformance/failure.h"
#include "frontends/conformance/interposer.h"
#include "tenon/model.h"

namespace tenon::conformance {

struct Bench {
  DeviceInfo device;
  std::optional<int> threads;
  // Says what is about to happen, for the report of a crash, and shows that there is no hang.
  std::function<void(const std::string&)> doing;
};

// How a graph must reach the device for a run to count.
enum class Route {
  kOp,         // a step for the op itself
  kFusion,     // a step for several ops
  kPartition,  // any step of a graph compiler
  kChain,      // two steps or more, each for one op
};

struct Subject {
  std::shared_ptr<const Form> form;
  DType dtype = DType::invalid;
  Route route = Route::kOp;
  std::optional<size_t> kernel;  // the only one that may run
  // The precision below float32 that the user allows, if any: "tf32", or the name of a type.
  std::string permitted;
};

// Inputs, and what the oracle makes of them.
struct Sample {
  Draw draw;
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
};

using Outputs = std::vector<Tensor>;

// Its functions throw Failure. Several threads may use the const ones at once.
class Trial {
 public:
  Trial(const Bench& bench, Subject subject);

  const Subject& subject() const { return subject_; }
  const Form& form() const { return *subject_.form; }

  // A model whose steps go to the device, or nothing. It has symbolic shapes, unless the device
  // takes only fixed ones.
  std::optional<Model> model_for(const Ints& sizes);
  // Another of the same, after `model_for` has given one.
  Model fresh_model(const Ints& sizes) const;
  // Why the device was not given a run.
  std::string refusal() const;

  std::vector<Tensor> inputs(const Draw& draw) const;
  Sample sample(const Draw& draw);

  // Runs once, and gives the steps of the device's kernels. None if the run does not count.
  std::vector<StepInfo> device_steps(const Model& model, const Draw& draw,
                                     const std::vector<Tensor>& inputs);
  // The lowest precision that those steps report. It fails if that is not permitted.
  std::optional<std::string> profile(const Model& model, const Draw& draw,
                                     const std::vector<Tensor>& inputs);
  Outputs run(const Model& model, const Sample& sample) const;
  // Throws if `status` is an error, or if a guard band has been written.
  void expect_ok(const Status& status, const Draw& draw) const;

  // How the outputs differ by more than `precision` explains.
  std::optional<std::string> mismatch(const Outputs& outputs, const Sample& sample,
                                      const std::string& precision) const;

 private:
  ModelOptions options(const Ints* fixed_sizes) const;
  bool counts(const std::vector<StepInfo>& steps);

  const Bench& bench_;
  Subject subject_;
  std::shared_ptr<const Source> source_;
  bool has_tried_symbolic_ = false;
  std::optional<Model> symbolic_;
  std::optional<Model> oracle_;
  std::vector<Tensor> constants_;  // by input; the same tensors each time, or they would be redone
  std::string host_refusal_;
};

}  // namespace tenon::conformance
