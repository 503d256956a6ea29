// A plugin that is written with the kit's C++ helpers. Its Neg uses the optional members of each
// struct through them, and its Abs throws what its first element asks for.
#include <new>
#include <vector>

#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/registrar.h"

namespace {

namespace plugin = tenon::plugin;
using plugin::Call;

struct Neg {
  static void accept(const Call& call) {
    if (call.input(0).is_constant() || call.input(0).constant() != nullptr ||
        call.node().loop != nullptr || call.settings().must_compile != 0 ||
        call.raw().fault_id != 0) {
      plugin::decline("a member does not have its default");
    }
  }

  explicit Neg(const Call& call) { accept(call); }

  static uint64_t copied_inputs() { return 0; }
  static plugin::GeneratedCode generated_code() { return {"txt", "y = -x"}; }

  static plugin::Launch bind(const Call& /*call*/) { return {.run = run, .algorithm = "a loop"}; }

  static void run(const Call& call) {
    accept(call);
    for (int64_t i = 0; i < call.output().size(); ++i)
      call.output().data<float>()[i] = -call.input(0).data<float>()[i];
  }
};

void run_abs(const Call& call) {
  const float kind = *call.input(0).data<float>();
  if (kind == 0) throw plugin::Error(TENON_ABORTED, "the device is too hot");
  if (kind == 1) *call.output().data<float>() = std::vector<float>().at(0);
  if (kind == 2) throw std::bad_alloc();
  throw 42;
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one device");
  return plugin::guard(
      error, [&] { plugin::Capabilities().flag("determinism", true).describe("a test", info); });
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return plugin::guard(error, [&] {
    plugin::Registrar registrar(host, {.name = "kit"});
    registrar.add_device_type({.name = "KIT", .describe = describe});
    registrar.add_kernel<Neg>({.op = "Neg", .dtype = TENON_DT_FLOAT});
    registrar.add_function<run_abs>({.op = "Abs", .dtype = TENON_DT_FLOAT});
  });
}
