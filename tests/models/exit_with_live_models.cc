// Leaves main with a model in a global, one that is never freed, and a thread that is still
// running.
#include <atomic>
#include <thread>

#include "core/error.h"
#include "tenon/tenon.h"

namespace {

// Its destructor comes after those of all that main has made.
struct RunsAtExit {
  ~RunsAtExit() {
    if (model && !model->run(inputs).ok()) std::_Exit(1);
  }

  std::optional<tenon::Model> model;
  tenon::NamedTensors inputs;
} global;

std::atomic<int> runs = 0;

}  // namespace

int main(int /*argc*/, char** argv) {
  const tenon::Status status = tenon::catching([&] {
    global.inputs = {{"images", tenon::unwrap(tenon::read_tensors(argv[2])).at("images")}};
    global.model = tenon::unwrap(tenon::load(argv[1], {.device = "CPU"}));
    std::thread([path = std::string(argv[1]), inputs = global.inputs] {
      // A status may say that the process is ending; nothing may crash.
      for (;; ++runs) {
        const auto model = tenon::load(path, {.device = "CPU"});
        for (int i = 0; model.ok() && i < 20; ++i) model->run(inputs).IgnoreError();
      }
    }).detach();
    while (runs < 2) std::this_thread::yield();
  });
  return status.ok() ? 0 : 1;
}
