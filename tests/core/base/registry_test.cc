#include "core/devices/registry.h"

#include "tenon/plugin/registrar.h"
#include "tests/support/tensors.h"

namespace tenon::test {
namespace {

using plugin::Registrar;

void nothing(const plugin::Call& /*call*/) {}

// Registers a plugin whose entry point calls `body`.
template <typename Body>
Status add(Registry& registry, const std::string& path, Body /*body*/) {
  const PluginEntry entry = [](const TenonHost* host, TenonError* error) {
    return plugin::guard(error, [&] { Body{}(host); });
  };
  return registry.add(path, [&] { return entry; }).status;
}

constexpr auto kGood = [](const TenonHost* host) {
  Registrar registrar(host, {.name = "good"});
  registrar.add_device_type({.name = "GOOD"});
  registrar.add_function<nothing>({.op = "Neg", .name = "slow"});
  registrar.add_function<nothing>({.op = "Neg", .name = "fast", .priority = 1});
};

TEST(Registry, FindsDevicesInAnySpellingAndOrdersKernels) {
  Registry registry;
  ASSERT_TRUE(add(registry, "good.so", kGood).ok());
  for (const char* name : {"GOOD", "good:0", "auto"})
    EXPECT_EQ(registry.device(name).name(), "GOOD:0");
  EXPECT_EQ(registry.device("GOOD").type().kernels("Neg")[0].name, "fast");
  for (const char* name : {"GOOD:1", "GOOD:-1", "BAD", "/job:worker/GOOD:0"}) {
    EXPECT_TRUE(is_error(catching([&] { registry.device(name); }), StatusCode::kNotFound,
                         "the devices are GOOD:0"));
  }
}

TEST(Registry, AutoStartsNoDriverThatCannotWin) {
  static int started = 0;
  Registry registry;
  ASSERT_TRUE(add(registry, "good.so", kGood).ok());
  const auto modest = [](const TenonHost* host) {
    const auto describe = [](void*, int32_t index, TenonDeviceInfo* info,
                             TenonError*) -> TenonCode {
      ++started;
      info->preference = -5;
      return index == 0 ? TENON_OK : TENON_NOT_FOUND;
    };
    Registrar(host, {.name = "modest"})
        .add_device_type({.name = "MODEST", .describe = describe, .highest_preference = -5});
  };
  ASSERT_TRUE(add(registry, "modest.so", modest).ok());
  const Device& good = registry.device("auto");
  EXPECT_EQ(good.name(), "GOOD:0");
  EXPECT_EQ(started, 0);
  registry.set_visible({{&good, false}});
  EXPECT_EQ(registry.device("auto").name(), "MODEST:0");
}

TEST(Registry, LoadingAFileTwiceIsHarmless) {
  Registry registry;
  EXPECT_TRUE(registry.load(TENON_TEST_PLUGINS "/libtenon_tiny.so").status.ok());
  EXPECT_TRUE(registry.load(TENON_TEST_PLUGINS "/../tests/libtenon_tiny.so").status.ok());
  EXPECT_EQ(registry.plugins().size(), 1U);
}

TEST(Registry, ABadPluginRegistersNothingAndKeepsItsFirstCause) {
  Registry registry;
  ASSERT_TRUE(add(registry, "good.so", kGood).ok());
  const auto refuses = [&](auto body, StatusCode code, const std::string& cause) {
    EXPECT_TRUE(is_error(add(registry, "bad.so", body), code, cause));
    EXPECT_TRUE(is_error(registry.plugins().back().status, code, "bad.so"));
    EXPECT_EQ(registry.devices().size(), 1U);
  };
  refuses(kGood, StatusCode::kAlreadyExists, "already loaded from good.so");
  refuses(
      [](const TenonHost* host) {
        Registrar(host, {.name = "other"}).add_device_type({.name = "GOOD"});
      },
      StatusCode::kAlreadyExists, "belongs to the plugin 'good'");
  refuses([](const TenonHost*) {}, StatusCode::kInvalidArgument, "declare_plugin");
  refuses(
      [](const TenonHost* host) { (void)Registrar(host, {.oldest_abi_minor = 99, .name = "new"}); },
      StatusCode::kFailedPrecondition, "needs ABI 1.99");
  refuses(
      [](const TenonHost* host) {
        Registrar(host, {.name = "half"}).add_device_type({.name = "HALF"});
        throw std::runtime_error("no licence");
      },
      StatusCode::kInternal, "no licence");
  refuses(
      [](const TenonHost* host) {
        Registrar registrar(host, {.name = "typo"});
        registrar.add_device_type({.name = "TYPO"});
        registrar.add_function<nothing>({.op = "Matmul"});
        registrar.add_device_type({.name = "lower"});
      },
      StatusCode::kInvalidArgument, "'Matmul', which does not exist");
  refuses(
      [](const TenonHost* host) {
        Registrar(host, {.name = "x"}).add_device_type({.name = "X", .free = [](void*, void*) {}});
      },
      StatusCode::kInvalidArgument, "all of allocate, free and copy");
}

TEST(Registry, ReadsNoMoreOfAStructThanItsSizeSays) {
  Registry registry;
  const Status status = add(registry, "old.so", [](const TenonHost* host) {
    const Registrar registrar(host, {.name = "old"});
    const TenonDeviceType type{
        .struct_size = offsetof(TenonDeviceType, user_data), .name = "OLD", .alignment = 3};
    host->add_device_type(host, &type);
  });
  ASSERT_TRUE(status.ok()) << status;
  EXPECT_EQ(registry.device("OLD").alignment(), 64U);
}

TEST(Registry, SaysWhyATypeHasNoDevice) {
  Registry registry;
  const Status status = add(registry, "gpu.so", [](const TenonHost* host) {
    const auto describe = [](void*, int32_t, TenonDeviceInfo*, TenonError* error) {
      return tenon_fail(error, TENON_UNAVAILABLE, "no driver");
    };
    Registrar(host, {.name = "gpu"}).add_device_type({.name = "ACME", .describe = describe});
  });
  ASSERT_TRUE(status.ok()) << status;
  EXPECT_TRUE(is_error(catching([&] { registry.device("ACME:0"); }), StatusCode::kUnavailable,
                       "no driver"));
}

}  // namespace
}  // namespace tenon::test
