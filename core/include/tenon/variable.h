// A tensor that can be replaced.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "tenon/tensor_like.h"

namespace tenon {

class VariableState;

// Its type and shape are fixed. Copies of a Variable are the same variable, and any thread may use
// it. A function that uses one reads and assigns it on each call, in program order.
class Variable {
 public:
  static StatusOr<Variable> create(const TensorLike& initial_value, std::string name = "Variable");
  // The variable behind `handle()`.
  static StatusOr<Variable> from_handle(const Tensor& handle);

  DType dtype() const;
  const Ints& shape() const;
  const std::string& name() const;
  // A scalar of type `resource`.
  Tensor handle() const;

  // Read-only, and not affected by later assignments. It is no copy.
  Tensor read_value() const;
  // The variable keeps a copy. Each of these is atomic.
  Status assign(const TensorLike& value) const;
  Status assign_add(const TensorLike& delta) const;
  Status assign_sub(const TensorLike& delta) const;

 private:
  explicit Variable(std::shared_ptr<VariableState> state) : state_(std::move(state)) {}

  std::shared_ptr<VariableState> state_;
};

}  // namespace tenon
