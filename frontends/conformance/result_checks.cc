#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/ops/op_def.h"
#include "frontends/conformance/checks.h"

namespace tenon::conformance {
namespace {

bool is_small(const Ints& sizes) { return std::ranges::count(sizes, kLarge) == 0; }

class ResultCheck {
 public:
  ResultCheck(const Bench& bench, const Subject& subject)
      : bench_(bench), trial_(bench, subject), form_(trial_.form()), dtype_(subject.dtype) {}

  Verdict run() {
    controls().guarded = true;
    std::vector<std::pair<Model, Ints>> small;
    for (const Ints& sizes : form_.sizes) {
      const std::optional<Model> model = trial_.model_for(sizes);
      if (model && check_sizes(*model, sizes) && is_small(sizes) &&
          std::ranges::count(sizes, 0) == 0) {
        small.emplace_back(*model, sizes);
      }
    }
    if (verdict_.precision.empty()) return declined(trial_.refusal());
    // Two sizes, since a kernel may choose its algorithm by them.
    if (small.size() > 2) small.erase(small.begin() + 1, small.end() - 1);
    for (const auto& [model, sizes] : small) {
      check_faults(model, sizes);
      if (has_special_values(form_, dtype_)) check_special_values(model, sizes);
    }
    return verdict_;
  }

 private:
  static Controls& controls() { return interposer().controls(); }

  // Whether the device ran it.
  bool check_sizes(const Model& model, const Ints& sizes) {
    const Draw draw{sizes};
    const int64_t runs_before = interposer().observations().runs;
    const std::optional<std::string> precision = trial_.profile(model, draw, trial_.inputs(draw));
    if (!precision || interposer().observations().runs == runs_before) return false;
    if (verdict_.precision.empty() || is_coarser(*precision, verdict_.precision))
      verdict_.precision = *precision;

    const Sample sample = trial_.sample(draw);
    const Outputs outputs = trial_.run(model, sample);
    if (const auto difference = trial_.mismatch(outputs, sample, *precision)) {
      const bool is_close = dtype_ == float32 && form_.accuracy != Accuracy::kExact &&
                            !trial_.mismatch(outputs, sample, "tf32");
      if (!is_close) fail_case(FailureKind::kWrongResult, *difference);
      fail_case(FailureKind::kPrecision, *difference, "; that is the error of about 3 digits, and ",
                "the kernel reports ", *precision);
    }
    if (const std::string& fault = interposer().observations().bad_restore; !fault.empty())
      fail_case(FailureKind::kRestore, describe(form_, draw), ": ", fault);
    if (is_small(sizes)) {
      check_in_place(model, sample, *precision);
      check_gaps(model, sample, *precision);
    }
    if (interposer().device_table().wait != nullptr) check_queued(model, sample, *precision);
    return true;
  }

  void check_in_place(const Model& model, const Sample& sample, const std::string& precision) {
    const Subject& subject = trial_.subject();
    if (subject.route != Route::kOp) return;
    const RegisteredKernel& kernel = interposer().kernels()[*subject.kernel];
    if (kernel.op == TENON_OP_LOOP && !op_named(form_.op).has(kElementwise)) return;
    for (int i = 0; i < std::ssize(form_.operands); ++i) {
      if ((kernel.abi.overwritable_inputs >> i & 1) == 0 || form_.operands[i].is_constant) continue;
      controls().overwritten_input = i;
      const auto difference = trial_.mismatch(trial_.run(model, sample), sample, precision);
      controls().overwritten_input.reset();
      if (difference) {
        fail_case(FailureKind::kInPlace, *difference, ", when the output overwrites input ", i);
      }
    }
  }

  void check_gaps(const Model& model, const Sample& sample, const std::string& precision) {
    const std::optional<size_t> position = trial_.subject().kernel;
    if (!position || interposer().kernels()[*position].abi.strided_inputs == 0) return;
    controls().with_gaps = true;
    const auto difference = trial_.mismatch(trial_.run(model, sample), sample, precision);
    controls().with_gaps = false;
    if (difference) fail_case(FailureKind::kGaps, *difference, ", when inputs have gaps");
  }

  // A guarded run waits after every copy and kernel. This one is as an application's.
  void check_queued(const Model& model, const Sample& sample, const std::string& precision) {
    // Otherwise the arena would still hold the right values.
    const Draw other{.sizes = sample.draw.sizes, .seed = 1};
    trial_.run(model, {other, trial_.inputs(other)});
    controls().guarded = false;
    const auto difference = trial_.mismatch(trial_.run(model, sample), sample, precision);
    controls().guarded = true;
    if (difference) {
      fail_case(FailureKind::kOrdering, *difference,
                "; the result is right if the queue is waited for after each step");
    }
  }

  void check_faults(const Model& model, const Ints& sizes) {
    for (const Content fault : faults_of(form_, dtype_)) {
      const Draw draw{sizes, fault};
      bench_.doing(describe(form_, draw));
      const Status status = model.run_in_order(trial_.inputs(draw)).status();
      if (!interposer().observations().overrun.empty()) trial_.expect_ok(status, draw);
      if (!absl::IsInvalidArgument(status)) {
        fail_case(FailureKind::kMissedFault, describe(form_, draw),
                  ": expected INVALID_ARGUMENT, got ",
                  status.ok() ? "a result" : status_text(status));
      }
      const Sample next = trial_.sample({sizes});
      if (const auto difference =
              trial_.mismatch(trial_.run(model, next), next, verdict_.precision))
        fail_case(FailureKind::kWrongResult, *difference, ", in the run after a fault");
    }
  }

  void check_special_values(const Model& model, const Ints& sizes) {
    const Sample sample = trial_.sample({sizes, Content::kSpecial});
    bench_.doing(describe(form_, sample.draw));
    const auto difference = trial_.mismatch(trial_.run(model, sample), sample, verdict_.precision);
    if (!difference) return;
    if (!is_floating(dtype_) || !assumes_finite(model, sample))
      fail_case(FailureKind::kSpecialValues, *difference);
    verdict_.outcome = Outcome::kExcused;
    verdict_.message = *difference;
  }

  // Whether the capability names the op or the kernel of one of the device's steps.
  bool assumes_finite(const Model& model, const Sample& sample) {
    const auto capability = bench_.device.capabilities.find("assumes_finite");
    if (capability == bench_.device.capabilities.end()) return false;
    const std::vector<std::string> names =
        absl::StrSplit(tenon::to_string(capability->second), absl::ByAnyChar(", "));
    const auto is_named = [&](const std::string& name) {
      return std::ranges::count(names, name) > 0;
    };
    return std::ranges::any_of(trial_.device_steps(model, sample.draw, sample.inputs),
                               [&](const StepInfo& step) {
                                 return is_named(step.op) || is_named(step.kernel) ||
                                        std::ranges::any_of(step.fused_ops, is_named);
                               });
  }

  const Bench& bench_;
  Trial trial_;
  const Form& form_;
  DType dtype_;
  Verdict verdict_;  // it has a precision once a run has counted
};

}  // namespace

Verdict check_results(const Bench& bench, const Subject& subject) {
  return ResultCheck(bench, subject).run();
}

}  // namespace tenon::conformance
