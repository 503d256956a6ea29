// The objects in the variant scalars that stand for sequences, and for an optional with no value.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tenon/sequence.h"

namespace tenon {

// Immutable. Any number of threads may use one at once.
class Sequence final : public Object {
 public:
  // Throws unless the tensor holds one.
  static const Sequence& in(const Tensor& tensor);
  // Throws unless the elements are tensors of one type.
  static Tensor of(std::span<const Tensor> elements);

  int64_t size() const { return size_; }
  Tensor at(int64_t index) const;
  std::vector<Tensor> elements() const;
  // Takes constant time, unless something has been appended to this sequence before.
  Tensor appended(const Tensor& element) const;

  std::string to_string() const override;

 private:
  struct Store;

  static Tensor wrap(std::shared_ptr<Store> store, int64_t size);

  std::shared_ptr<Store> store_;  // whose first elements are this one's
  int64_t size_ = 0;
};

Tensor make_none();
bool is_none(const Tensor& tensor);

// A variant as the caller of a model gets it: an empty Tensor for none, and a sequence with
// elements of its own, since those of a run may be the model's inputs or constants.
Tensor detached(const Tensor& variant, bool keeps_device);

// Joins tensors that agree in their other dimensions, along an axis of theirs or along a new one.
// There must be at least one. Both functions give tensors in host memory.
Tensor concatenate(std::span<const Tensor> parts, int64_t axis, bool is_new_axis);
// The sizes must add up to that of the axis.
std::vector<Tensor> split(const Tensor& whole, int64_t axis, const Ints& sizes);

}  // namespace tenon
