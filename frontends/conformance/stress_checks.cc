// What a kernel must bear beyond one right result, and what its device claims.
#include <algorithm>
#include <cstring>
#include <latch>
#include <thread>

#include "absl/strings/str_format.h"
#include "frontends/conformance/checks.h"

namespace tenon::conformance {
namespace {

constexpr int kThreads = 4;
constexpr int kRunsPerThread = 24;
constexpr int kRepeats = 4;

// A graph that the device has run rightly, once and alone.
struct Proven {
  Trial& trial;
  Model model;
  Sample sample;
  std::string precision;

  const Ints& sizes() const { return sample.draw.sizes; }
  std::optional<std::string> mismatch_of(const Model& other) const {
    return trial.mismatch(trial.run(other, sample), sample, precision);
  }
};

// Guarded, so that a kernel that writes where it should not is left to the cases that say so.
std::optional<Proven> prove(Trial& trial, const Ints& sizes, int seed, std::string& obstacle) {
  interposer().controls().guarded = true;
  std::optional<Proven> proven;
  try {
    const Draw draw{.sizes = sizes, .seed = seed};
    const std::optional<Model> model = trial.model_for(sizes);
    const auto precision = model ? trial.profile(*model, draw, trial.inputs(draw)) : std::nullopt;
    if (precision) proven.emplace(Proven{trial, *model, trial.sample(draw), *precision});
    if (proven && proven->mismatch_of(*model)) fail_case(FailureKind::kWrongResult, "");
    interposer().controls().guarded = false;
    if (proven && proven->mismatch_of(*model)) fail_case(FailureKind::kOrdering, "");
  } catch (const Failure&) {
    obstacle = "the kernel fails its other cases";
    proven.reset();
  }
  interposer().controls().guarded = false;
  return proven;
}

Verdict with_proven(const Bench& bench, const Candidates& candidates,
                    const std::function<Verdict(const Proven&)>& body) {
  std::string obstacle;
  for (const Subject& subject : candidates) {
    Trial trial(bench, subject);
    for (const Ints& sizes : subject.form->sizes) {
      if (std::ranges::count(sizes, 0) > 0) continue;
      if (const std::optional<Proven> proven = prove(trial, sizes, 0, obstacle)) {
        Verdict verdict = body(*proven);
        verdict.precision = proven->precision;
        return verdict;
      }
      if (!obstacle.empty()) return declined(obstacle);
    }
    if (&subject == &candidates.back()) obstacle = trial.refusal();
  }
  return declined(obstacle);
}

// `first`, and the same graph at its other sizes up to `limit`.
std::vector<Proven> at_all_sizes(const Proven& first, int64_t limit) {
  std::vector<Proven> all = {first};
  std::string ignored;
  for (const Ints& sizes : first.trial.form().sizes) {
    const auto is_outside = [&](int64_t size) { return size == 0 || size > limit; };
    if (sizes == first.sizes() || std::ranges::any_of(sizes, is_outside)) continue;
    if (const auto proven = prove(first.trial, sizes, 0, ignored)) all.push_back(*proven);
  }
  return all;
}

// Half of the threads share models. The others each prepare and bind their own meanwhile.
void run_share(const std::vector<Proven>& jobs, int thread) {
  std::vector<std::optional<Model>> own(jobs.size());
  for (int i = 0; i < kRunsPerThread; ++i) {
    const size_t index = (i + thread) % jobs.size();
    const Proven& job = jobs[index];
    if (thread >= kThreads / 2 && index < 2 && !own[index])
      own[index] = job.trial.fresh_model(job.sizes());
    if (const auto difference = job.mismatch_of(own[index].value_or(job.model)))
      fail_case(FailureKind::kRace, *difference);
  }
}

bool have_equal_bits(const Outputs& first, const Outputs& second) {
  return std::ranges::equal(first, second, [](const Tensor& a, const Tensor& b) {
    // Strings are pointers, and the last byte of a packed type may have unused bits.
    if (info(a.dtype()).bits < 8) return !find_mismatch(a, b, {});
    return a.size() == 0 || std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
  });
}

}  // namespace

Verdict check_concurrency(const Bench& bench, const Candidates& candidates) {
  return with_proven(bench, candidates, [&](const Proven& first) {
    std::vector<Proven> jobs = at_all_sizes(first, kLarge - 1);
    // Runs on one binding, with other values, are what shows a state that `run` changes.
    for (int seed = 1; seed < 2 * kThreads; ++seed) {
      jobs.push_back(first);
      jobs.back().sample = first.trial.sample({.sizes = first.sizes(), .seed = seed});
    }
    bench.doing(cat(kThreads, " threads at once"));
    std::vector<Status> results(kThreads);
    std::latch start(kThreads);
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        start.arrive_and_wait();
        results[thread] = catching([&] { run_share(jobs, thread); });
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (const Status& status : results) {
      if (!status.ok())
        fail_case(FailureKind::kRace, status.message(), ", with ", kThreads, " threads at once");
    }
    return Verdict();
  });
}

Verdict check_determinism(const Bench& bench, const Candidates& candidates) {
  return with_proven(bench, candidates, [&](const Proven& first) {
    const std::vector<Proven> jobs = at_all_sizes(first, kLarge);
    config::enable_op_determinism();
    Verdict verdict = declined("");
    for (const Proven& job : jobs) {
      const std::string where = describe(job.trial.form(), job.sample.draw);
      bench.doing(where);
      // A kernel may refuse to promise it.
      const StatusOr<Outputs> outputs = job.model.run_in_order(job.sample.inputs);
      if (absl::IsUnimplemented(outputs.status())) {
        if (verdict.outcome != Outcome::kPassed) verdict = declined(status_text(outputs.status()));
        continue;
      }
      job.trial.expect_ok(outputs.status(), job.sample.draw);
      if (const auto difference = job.trial.mismatch(*outputs, job.sample, job.precision))
        fail_case(FailureKind::kWrongResult, *difference, ", with determinism on");
      for (int i = 1; i <= kRepeats; ++i) {
        const bool reload = i == kRepeats && &job == &jobs.front();
        const Model model = reload ? job.trial.fresh_model(job.sizes()) : job.model;
        if (have_equal_bits(job.trial.run(model, job.sample), *outputs)) continue;
        fail_case(FailureKind::kDeterminism, where, ": the device advertises determinism, and run ",
                  i + 1, " has other bits than the first");
      }
      verdict = {};
    }
    return verdict;
  });
}

Verdict check_tf32_switch(const Bench& bench, const Candidates& candidates) {
  return with_proven(bench, candidates, [](const Proven& proven) {
    // The proven one is already bound with TF32 off.
    const Model model = proven.trial.fresh_model(proven.sizes());
    const auto measure = [&](bool permitted) {
      const config::TensorFloat32Scope scope(permitted);
      const Sample& sample = proven.sample;
      const std::string precision =
          proven.trial.profile(model, sample.draw, sample.inputs).value_or("float32");
      const Outputs outputs = proven.trial.run(model, sample);
      if (const auto difference = proven.trial.mismatch(outputs, sample, precision)) {
        fail_case(FailureKind::kPrecision, *difference, "; TF32 has been turned ",
                  permitted ? "on" : "off", ", and the kernel reports ", precision);
      }
      return absl::StrFormat("%.1e (%s)", relative_error(outputs[0], sample.expected[0]),
                             precision);
    };
    const std::string on = measure(true);
    return Verdict{.message =
                       cat("the error is ", on, " with TF32 on, ", measure(false), " with it off")};
  });
}

Verdict check_failed_allocations(const Bench& bench, const Candidates& candidates) {
  return with_proven(bench, candidates, [&](const Proven& proven) {
    for (int64_t count = 0;; ++count) {
      const std::string where = cat("allocation ", count + 1, " fails");
      bench.doing(where);
      std::optional<Model> model;
      interposer().fail_allocation_after(count);
      const Status status = catching([&] {
        model = proven.trial.fresh_model(proven.sizes());
        check(model->run_in_order(proven.sample.inputs).status());
      });
      if (!interposer().allocation_has_failed()) {
        check(status);
        return Verdict();
      }
      if (!absl::IsResourceExhausted(status)) {
        fail_case(FailureKind::kAllocation, where, ": expected RESOURCE_EXHAUSTED, got ",
                  status_text(status));
      }
      if (const auto difference = proven.mismatch_of(model.value_or(proven.model)))
        fail_case(FailureKind::kAllocation, *difference, ", in the run after ", where);
    }
  });
}

Verdict check_replay(const Bench& bench, const Candidates& candidates) {
  return with_proven(bench, candidates, [&](const Proven& proven) {
    const Model model = proven.trial.fresh_model(proven.sizes());
    interposer().controls().records = true;
    for (int seed = 0; seed < kRepeats; ++seed) {
      const Sample sample = proven.trial.sample({.sizes = proven.sizes(), .seed = seed});
      bench.doing(cat("run ", seed + 1, " of one model"));
      if (const auto difference =
              proven.trial.mismatch(proven.trial.run(model, sample), sample, proven.precision))
        fail_case(FailureKind::kWrongResult, *difference, ", after ",
                  interposer().observations().replays.load(), " replays");
    }
    return interposer().observations().replays > 0 ? Verdict()
                                                   : declined("the device made no recording");
  });
}

Verdict check_leaks(const Bench& bench, const Candidates& candidates) {
  return with_proven(bench, candidates, [&](const Proven& proven) {
    expect_no_leak(
        bench, [&] { proven.trial.run(proven.trial.fresh_model(proven.sizes()), proven.sample); });
    return Verdict();
  });
}

}  // namespace tenon::conformance
