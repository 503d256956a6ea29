#include "frontends/conformance/trial.h"

#include <algorithm>

#include "core/graph/source.h"
#include "core/graph/text.h"
#include "core/host_memory.h"

namespace tenon::conformance {
namespace {

// Inputs are exact in a permitted type, or a Floor or a Less could rightly go either way.
DType grid_of(const Subject& subject) {
  return subject.permitted.empty() ? DType::invalid
                                   : as_dtype(subject.permitted).value_or(DType::invalid);
}

bool is_kernel_on(const StepInfo& step, const DeviceInfo& device) {
  return step.device == device.name && step.op != "Copy";
}

}  // namespace

Trial::Trial(const Bench& bench, Subject subject)
    : bench_(bench),
      subject_(std::move(subject)),
      source_(graph_source(parse_graph(graph_text(form(), subject_.dtype)))) {
  interposer().controls().only_kernel = subject_.kernel;
  if (std::ranges::none_of(form().operands, &Operand::is_constant)) return;
  const std::vector<Tensor> all = inputs({form().sizes[0]});
  for (const Operand& operand : form().operands) {
    if (operand.fill != Fill::kAbsent)
      constants_.push_back(operand.is_constant ? all[constants_.size()] : Tensor());
  }
}

ModelOptions Trial::options(const Ints* fixed_sizes) const {
  // A single op must stay as it is written.
  ModelOptions options{.device = bench_.device.name,
                       .fallback = Fallback::kAllow,
                       .threads = bench_.threads,
                       .optimize = subject_.route != Route::kOp};
  if (subject_.route == Route::kChain) options.jit_compile = false;
  if (subject_.permitted == "tf32") options.tf32 = true;
  if (grid_of(subject_) != DType::invalid) options.precision = grid_of(subject_);
  for (size_t i = 0; i < form().operands.size(); ++i) {
    if (form().operands[i].is_constant) options.const_inputs.push_back(input_name(i));
  }
  for (size_t i = 0; fixed_sizes != nullptr && i < fixed_sizes->size(); ++i)
    options.dims[form().symbols.substr(i, 1)] = (*fixed_sizes)[i];
  return options;
}

bool Trial::counts(const std::vector<StepInfo>& steps) {
  int64_t found = 0;
  for (const StepInfo& step : steps) {
    if (host_refusal_.empty() && step.refusal != Interposer::kShutOut) host_refusal_ = step.refusal;
    if (!is_kernel_on(step, bench_.device)) continue;
    if (subject_.kernel && step.kernel != interposer().kernels()[*subject_.kernel].name) continue;
    if (subject_.route == Route::kOp && step.op != form().op) continue;
    if (subject_.route == Route::kFusion && step.fused_ops.empty()) continue;
    ++found;
  }
  return found >= (subject_.route == Route::kChain ? 2 : 1);
}

std::optional<Model> Trial::model_for(const Ints& sizes) {
  const auto load = [&](const Ints* fixed_sizes) -> std::optional<Model> {
    bench_.doing("loading the graph");
    Model model = unwrap(Model::create(source_, options(fixed_sizes)));
    const StatusOr<std::vector<StepInfo>> steps = model.explain();
    // A device with static shapes has no steps until the sizes are fixed.
    if (steps.ok() && counts(*steps)) return model;
    return std::nullopt;
  };
  if (!std::exchange(has_tried_symbolic_, true)) symbolic_ = load(nullptr);
  return symbolic_ || sizes.empty() ? symbolic_ : load(&sizes);
}

Model Trial::fresh_model(const Ints& sizes) const {
  return unwrap(Model::create(source_, options(symbolic_ ? nullptr : &sizes)));
}

std::string Trial::refusal() const {
  const std::string& own = interposer().observations().first_refusal;
  if (!own.empty()) return own;
  if (subject_.route == Route::kChain) return "fewer than two steps are on the device";
  if (subject_.route == Route::kFusion) return "no fused region is on the device";
  return host_refusal_.empty() ? "the host did not place it on the device" : host_refusal_;
}

std::vector<Tensor> Trial::inputs(const Draw& draw) const {
  std::vector<Tensor> tensors = make_inputs(form(), subject_.dtype, draw, grid_of(subject_));
  for (size_t i = 0; i < constants_.size(); ++i) {
    if (constants_[i]) tensors[i] = constants_[i];
  }
  return tensors;
}

Sample Trial::sample(const Draw& draw) {
  Sample result{draw, inputs(draw)};
  const auto context = [&] { return cat("the oracle, at ", describe(form(), draw)); };
  with_context(context, [&] {
    if (!oracle_) {
      oracle_ =
          unwrap(Model::create(source_, {.device = "REFERENCE", .optimize = false, .tf32 = false}));
    }
    result.expected = unwrap(oracle_->run_in_order(result.inputs));
  });
  return result;
}

std::vector<StepInfo> Trial::device_steps(const Model& model, const Draw& draw,
                                          const std::vector<Tensor>& inputs) {
  bench_.doing(describe(form(), draw));
  NamedTensors named;
  for (size_t i = 0; i < inputs.size(); ++i) named[model.inputs()[i].name] = inputs[i];
  StatusOr<std::vector<StepInfo>> steps = model.profile(named);
  expect_ok(steps.status(), draw);
  if (!counts(*steps)) return {};
  std::erase_if(*steps, [&](const StepInfo& step) { return !is_kernel_on(step, bench_.device); });
  return *std::move(steps);
}

std::optional<std::string> Trial::profile(const Model& model, const Draw& draw,
                                          const std::vector<Tensor>& inputs) {
  const std::vector<StepInfo> steps = device_steps(model, draw, inputs);
  if (steps.empty()) return std::nullopt;
  const bool tf32 = config::tensor_float_32_execution_enabled();
  std::string lowest(name(subject_.dtype));
  for (const StepInfo& step : steps) {
    // A cast to a narrow type reports that type.
    if (step.result.starts_with(step.precision + "[") || !is_coarser(step.precision, lowest)) {
      continue;
    }
    lowest = step.precision;
    if (lowest == subject_.permitted || (tf32 && lowest == "tf32")) continue;
    fail_case(FailureKind::kPrecision, describe(form(), draw), ": the kernel '", step.kernel,
              "' reports ", lowest, ", which is not permitted");
  }
  return lowest;
}

Outputs Trial::run(const Model& model, const Sample& sample) const {
  StatusOr<Outputs> outputs = model.run_in_order(sample.inputs);
  expect_ok(outputs.status(), sample.draw);
  return *std::move(outputs);
}

void Trial::expect_ok(const Status& status, const Draw& draw) const {
  if (status.ok()) return;
  const std::string& overrun = interposer().observations().overrun;
  fail_case(overrun.empty() ? FailureKind::kError : FailureKind::kOverrun, describe(form(), draw),
            ": ", overrun.empty() ? status_text(status) : overrun);
}

std::optional<std::string> Trial::mismatch(const Outputs& outputs, const Sample& sample,
                                           const std::string& precision) const {
  Computation computation{.accuracy = form().accuracy,
                          .terms = static_cast<double>(
                              element_count(dims_at(form(), form().terms, sample.draw.sizes)))};
  // A product or a magnitude of complex numbers takes several roundings.
  if (is_complex(subject_.dtype) && computation.accuracy == Accuracy::kExact)
    computation.accuracy = Accuracy::kRelative;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& expected = sample.expected[i];
    // The operands' own type loses nothing, though the result's may be wider.
    const std::string_view used =
        precision == name(subject_.dtype) ? "" : std::string_view(precision);
    const std::optional<std::string> difference =
        find_mismatch(outputs[i], expected, tolerance_for(expected.dtype(), used, computation));
    if (!difference) continue;
    return cat(describe(form(), sample.draw), ": ",
               outputs.size() > 1 ? cat("output ", i, ": ") : "", *difference);
  }
  return std::nullopt;
}

}  // namespace tenon::conformance
