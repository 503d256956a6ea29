// Code that is traced into a graph, optimised as a whole and then run like a model.
//
//   const auto layer = tenon::function([](const Tensor& x, const Tensor& w) {
//     return tenon::tanh(tenon::matmul(x, tenon::guarantee_const(w)));
//   });
//   StatusOr<Tensor> y = layer(x, w);
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "tenon/model.h"
#include "tenon/tensor_like.h"

namespace tenon {

class TraceCache;

// The body is called with symbolic tensors, once for each device and each set of argument types and
// ranks. Dimensions stay symbolic, except those that the body reads. Ops that depend on no argument
// or variable run during the trace, without TF32, and become constants, as do captured tensors.
//
// Copies share their traces, and any number of threads may call one at once.
class Function {
 public:
  using Body = std::function<StatusOr<std::vector<Tensor>>(std::span<const Tensor>)>;

  // `jit_compile` is as in ModelOptions. Inside another function, true holds for all of that one.
  explicit Function(Body body, std::optional<bool> jit_compile = std::nullopt);

  StatusOr<std::vector<Tensor>> run(std::span<const Tensor> arguments) const;
  // Runs once, and gives the steps that were taken.
  StatusOr<std::vector<StepInfo>> profile(std::span<const Tensor> arguments) const;
  // How often the body has been traced.
  int64_t tracing_count() const;

 private:
  Body body_;
  std::shared_ptr<TraceCache> traces_;
};

// A Function that is called as its body is.
template <size_t kArity, typename Result>
class TypedFunction : public Function {
 public:
  using Function::Function;

  template <typename... Arguments>
  StatusOr<Result> operator()(const Arguments&... arguments) const {
    static_assert(sizeof...(Arguments) == kArity, "the body takes another number of arguments");
    const std::array<StatusOr<Tensor>, kArity> given{TensorLike(arguments).to_tensor()...};
    std::vector<Tensor> tensors;
    for (const StatusOr<Tensor>& tensor : given) {
      if (!tensor.ok()) return tensor.status();
      tensors.push_back(*tensor);
    }
    StatusOr<std::vector<Tensor>> results = run(tensors);
    if constexpr (std::is_same_v<Result, Tensor>) {
      if (!results.ok()) return results.status();
      return results->front();
    } else {
      return results;
    }
  }
};

// `body` takes tensors, and returns a tensor or a vector of them, with or without a status.
template <typename Body>
auto function(Body body, std::optional<bool> jit_compile = std::nullopt) {
  return [jit_compile]<typename Returned, typename... Parameters>(
             const std::function<Returned(Parameters...)>& typed) {
    constexpr size_t kArity = sizeof...(Parameters);
    constexpr bool kReturnsOne = std::is_convertible_v<Returned, StatusOr<Tensor>>;
    const auto call = [typed]<size_t... kIndex>([[maybe_unused]] std::span<const Tensor> arguments,
                                                std::index_sequence<kIndex...>)
                          ->StatusOr<std::vector<Tensor>> {
      if constexpr (kReturnsOne) {
        const StatusOr<Tensor> result = typed(arguments[kIndex]...);
        if (!result.ok()) return result.status();
        return std::vector{*result};
      } else {
        return typed(arguments[kIndex]...);
      }
    };
    return TypedFunction<kArity, std::conditional_t<kReturnsOne, Tensor, std::vector<Tensor>>>(
        [call](std::span<const Tensor> arguments) -> StatusOr<std::vector<Tensor>> {
          if (arguments.size() != kArity) {
            return absl::InvalidArgumentError("the function takes another number of arguments");
          }
          return call(arguments, std::make_index_sequence<kArity>());
        },
        jit_compile);
  }(std::function(std::move(body)));
}

}  // namespace tenon
