// What the copies of a Variable and its handles share.
#pragma once

#include <mutex>
#include <string>

#include "tenon/tensor.h"

namespace tenon {

class Device;

class VariableState final : public Object {
 public:
  VariableState(std::string name, const Tensor& value, const Device& home);
  // Takes over a dense tensor that nothing else refers to.
  void set_value(const Tensor& value);

  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  // Where a value that is assigned is put, if that device keeps tensors.
  const Device& home() const { return home_; }
  Tensor value() const;

  // Held from the read that an assignment rests on until that assignment. Readers never wait for
  // it.
  std::recursive_mutex& update_mutex() { return update_mutex_; }

  std::string to_string() const override;

 private:
  std::string name_;
  DType dtype_;
  Ints shape_;
  const Device& home_;
  std::recursive_mutex update_mutex_;
  mutable std::mutex value_mutex_;
  Tensor value_;
};

}  // namespace tenon
