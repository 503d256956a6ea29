#include "frontends/conformance/worker.h"

#include <fnmatch.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "frontends/conformance/channel.h"
#include "frontends/conformance/failure.h"
#include "frontends/conformance/suite.h"
#include "tenon/config.h"

namespace tenon::conformance {
namespace {

template <typename Body>
Verdict verdict_of(const Body& body) {
  try {
    return body();
  } catch (const Failure& failure) {
    return {Outcome::kFailed, failure.kind(), failure.what()};
  } catch (const std::exception&) {
    return {Outcome::kFailed, FailureKind::kError, status_text(current_status())};
  }
}

class Worker {
 public:
  Worker(const Request& request, int pipe) : request_(request), pipe_(pipe) {}

  // False if the plugin does not load.
  bool run(size_t first_case) {
    const Verdict loading = verdict_of([&] {
      load();
      return Verdict();
    });
    if (loading.outcome == Outcome::kFailed) {
      send_result(loading);
      return false;
    }
    if (first_case == 0) introduce();
    send(pipe_, {"ready"});
    for (size_t i = first_case; i < cases_.size(); ++i) {
      config::disable_op_determinism();
      interposer().reset();
      send_result(verdict_of(cases_[i].run));
    }
    send(pipe_, {"done"});
    return true;
  }

 private:
  void load() {
    // Otherwise a third of the time goes on mapping the same pages again.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    // The oracle is to be the installed one.
    unsetenv("TENON_PLUGIN_PATH");
    config::enable_tensor_float_32_execution(false);
    interposer().load(request_.plugin, [this](size_t kernel) {
      send(pipe_, {"reached", cat(kernel)});
    });
    for (const std::string& path : request_.other_plugins) check(load_plugin(path).status());
    for (const auto& [name, value] : request_.options) interposer().set_option(name, value);
    // A plugin may only define ops, for the host's devices to run.
    if (request_.device.empty() && !interposer().has_devices()) return;
    bench_ = {.device = interposer().choose_device(request_.device),
              .threads = request_.threads,
              .doing = [this](const std::string& what) {
                send(pipe_, {"doing", what});
              }};
    with_context([] { return "there is nothing to compare with"; },
                 [] { check(find_device("REFERENCE").status()); });
    cases_ = plan_cases(bench_);
    if (!request_.filters.empty())
      std::erase_if(cases_, [&](const Case& one) { return !is_wanted(one.info.name); });
  }

  bool is_wanted(const std::string& name) const {
    return std::ranges::any_of(request_.filters, [&](const std::string& filter) {
      return fnmatch(filter.c_str(), name.c_str(), FNM_LEADING_DIR) == 0;
    });
  }

  void introduce() const {
    const Interposer& plugin = interposer();
    const DeviceInfo& device = bench_.device;
    send(pipe_, {"plugin", plugin.name(), plugin.version(), plugin.with_own_names(device.name),
                 device.description});
    for (const auto& [name, value] : device.capabilities)
      send(pipe_, {"capability", name, tenon::to_string(value)});
    for (const RegisteredKernel& kernel : plugin.kernels()) {
      send(pipe_, {"kernel", kernel.name, kernel.op,
                   kernel.dtype() == DType::invalid ? "" : std::string(name(kernel.dtype())),
                   plugin.with_own_names(kernel.device_type), has_cases(kernel.op) ? "1" : "0"});
    }
    for (const auto& [info, run] : cases_)
      send(pipe_, {"case", info.name, info.op, info.dtype, info.graph});
  }

  void send_result(const Verdict& verdict) const {
    send(pipe_,
         {"result", cat(static_cast<int>(verdict.outcome)), cat(static_cast<int>(verdict.kind)),
          interposer().with_own_names(verdict.message), verdict.precision});
  }

  const Request& request_;
  int pipe_;
  Bench bench_;
  std::vector<Case> cases_;
};

}  // namespace

void work(const Request& request, size_t first_case, int pipe) noexcept {
  if (!Worker(request, pipe).run(first_case)) _exit(1);
  // As an application would end, so that the plugin's handlers and destructors run.
  std::exit(0);
}

}  // namespace tenon::conformance
