// Registration for a plugin written in C++. It fills in struct sizes, owns the kernels' states and
// keeps exceptions from crossing the ABI.
//
//   TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
//     return tenon::plugin::guard(error, [&] {
//       tenon::plugin::Registrar registrar(host, {.name = "acme"});
//       registrar.add_device_type({.name = "ACME"});
//       registrar.add_function<run_relu>({.op = "Relu", .dtype = TENON_DT_FLOAT});
//       registrar.add_kernel<MatMul>({.op = "MatMul"});
//     });
//   }
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tenon/plugin.h"
#include "tenon/plugin/call.h"
#include "tenon/plugin/error.h"
#include "tenon/plugin/struct_size.h"

namespace tenon::plugin {

// What a kernel's `bind` returns: the work for one set of shapes. Concurrent runs share it.
struct Launch {
  std::function<void(const Call&)> run;
  size_t scratch_size = 0;
  std::string algorithm;
  std::string precision;
};

struct GeneratedCode {
  const char* format = nullptr;
  std::string_view bytes;
};

// A kernel with a `bind`. The object outlives its launches. These members are optional:
//   static void accept(const Call&)
//   a constructor from a Call, which is the `prepare` stage
//   uint64_t copied_inputs() const
//   GeneratedCode generated_code() const
//   uint64_t restorable_inputs() const, with void restore(int input, void* values) const
template <typename T>
concept Kernel = requires(const T& kernel, const Call& call) {
  Launch(kernel.bind(call));
};

using Stage = void (*)(const Call&);

class Registrar {
 public:
  Registrar(const TenonHost* host, TenonPluginInfo info) : host_(host) {
    info.struct_size = sizeof info;
    info.abi_major = TENON_ABI_MAJOR;
    host_->declare_plugin(host_, &info);
  }

  // `infer` gives the type of each output, or throws.
  template <void (*infer)(const Node& node, std::span<TenonType> outputs)>
  void add_op(TenonOp op) {
    if (adopt(host_).add_op == nullptr)
      throw Error(TENON_FAILED_PRECONDITION, "this host is too old to take new ops");
    op.struct_size = sizeof op;
    op.infer = [](const TenonNode* node, TenonType* outputs, TenonError* error) {
      return guard(error, [&] { infer(Node(node), std::span(outputs, node->num_outputs)); });
    };
    host_->add_op(host_, &op);
  }

  // Kernels that name no device type belong to the one added last, or else to the host.
  void add_device_type(TenonDeviceType type) {
    type.struct_size = sizeof type;
    device_type_ = type.name != nullptr ? type.name : "";
    host_->add_device_type(host_, &type);
  }

  // Adds a kernel without state.
  template <Stage run, Stage accept = nullptr>
  void add_function(TenonKernel kernel) {
    kernel.run = stage<run>;
    if constexpr (!std::is_same_v<Tag<accept>, Tag<nullptr>>) kernel.accept = stage<accept>;
    add(kernel);
  }

  template <Kernel T>
  void add_kernel(TenonKernel kernel) {
    if constexpr (requires { &T::accept; }) kernel.accept = stage<T::accept>;
    kernel.prepare = prepare<T>;
    kernel.bind = bind<T>;
    kernel.run = stage<launch>;
    add(kernel);
  }

 private:
  template <Stage>
  struct Tag {};

  void add(TenonKernel kernel) {
    kernel.struct_size = sizeof kernel;
    if (kernel.device_type == nullptr && !device_type_.empty())
      kernel.device_type = device_type_.c_str();
    host_->add_kernel(host_, &kernel);
  }

  template <Stage body>
  static TenonCode stage(const TenonCall* call, TenonError* error) {
    return guard(error, [&] { body(Call(call)); });
  }

  template <typename T>
  static void destroy(void* state) {
    delete static_cast<T*>(state);
  }

  template <typename T>
  static TenonCode prepare(const TenonCall* call, TenonPrepared* result, TenonError* error) {
    return guard(error, [&] {
      TenonPrepared prepared = adopt(result);
      std::unique_ptr<T> kernel;
      if constexpr (std::is_constructible_v<T, const Call&>) {
        kernel = std::make_unique<T>(Call(call));
      } else {
        kernel = std::make_unique<T>();
      }
      if constexpr (requires { kernel->copied_inputs(); }) {
        prepared.copied_inputs = kernel->copied_inputs();
      }
      if constexpr (requires { kernel->generated_code(); }) {
        const GeneratedCode code = kernel->generated_code();
        prepared.code = code.bytes.data();
        prepared.code_size = code.bytes.size();
        prepared.code_format = code.format;
      }
      if constexpr (requires { kernel->restorable_inputs(); }) {
        prepared.restorable_inputs = kernel->restorable_inputs();
        prepared.restore = restore<T>;
      }
      prepared.destroy = destroy<T>;
      prepared.state = kernel.release();
      hand_back(prepared, result);
    });
  }

  template <typename T>
  static TenonCode restore(const void* state, int32_t input, void* values, TenonError* error) {
    return guard(error, [&] { static_cast<const T*>(state)->restore(input, values); });
  }

  template <typename T>
  static TenonCode bind(const TenonCall* call, TenonBound* result, TenonError* error) {
    return guard(error, [&] {
      TenonBound bound = adopt(result);
      auto state =
          std::make_unique<Launch>(static_cast<const T*>(call->prepared)->bind(Call(call)));
      bound.scratch_size = state->scratch_size;
      bound.algorithm = state->algorithm.c_str();
      bound.precision = state->precision.c_str();
      bound.destroy = destroy<Launch>;
      bound.state = state.release();
      hand_back(bound, result);
    });
  }

  static void launch(const Call& call) { static_cast<const Launch*>(call.raw().bound)->run(call); }

  const TenonHost* host_;
  std::string device_type_;
};

}  // namespace tenon::plugin
