#include "core/sequence.h"

#include <cstring>
#include <mutex>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

class None final : public Object {
 public:
  std::string to_string() const override { return "none"; }
};

template <typename T>
const T* object_in(const Tensor& tensor) {
  if (tensor.dtype() != DType::variant || tensor.is_symbolic() || tensor.rank() != 0)
    return nullptr;
  return dynamic_cast<const T*>(*static_cast<Object**>(tensor.data()));
}

// The strings of a run's tensor may be those of an input, which a sequence can outlive.
Tensor as_element(const Tensor& tensor, DType dtype) {
  expect_values(tensor);
  if (tensor.dtype() == DType::variant) invalid("the elements of a sequence must be plain tensors");
  if (tensor.dtype() != dtype)
    invalid("a sequence of ", name(dtype), " cannot hold ", type_string(tensor));
  return unwrap(info(dtype).bits == 0 ? tensor.copy() : tensor.dense());
}

// Moves the elements of `part` to or from the same rows of `whole`, from byte `offset` of each on.
// A row is what the axes before `axis` pick. Returns the offset of the next part.
size_t copy_rows(const Tensor& whole, const Tensor& part, int64_t axis, size_t offset,
                 bool into_whole) {
  if (part.size() == 0) return offset;
  if (const int bits = info(whole.dtype()).bits; bits > 0 && bits < 8)
    unimplemented("tensors of ", name(whole.dtype()),
                  " cannot be joined or split in a loop or a sequence");
  const int64_t rows = element_count(std::span(whole.shape()).first(axis));
  const size_t length = part.byte_size() / rows;
  const size_t stride = whole.byte_size() / rows;
  char* in_whole = static_cast<char*>(whole.data()) + offset;
  char* in_part = static_cast<char*>(part.data());
  for (int64_t row = 0; row < rows; ++row) {
    char* const a = in_whole + row * stride;
    char* const b = in_part + row * length;
    std::memcpy(into_whole ? a : b, into_whole ? b : a, length);
  }
  return offset + length;
}

Tensor owning(const Tensor& tensor) {
  return info(tensor.dtype()).bits == 0 ? unwrap(tensor.copy()) : tensor;
}

}  // namespace

struct Sequence::Store {
  std::mutex mutex;
  std::vector<Tensor> elements;
};

const Sequence& Sequence::in(const Tensor& tensor) {
  const auto* sequence = object_in<Sequence>(tensor);
  if (sequence == nullptr)
    invalid("expected a sequence, got ", is_none(tensor) ? "none" : type_string(tensor));
  return *sequence;
}

Tensor Sequence::wrap(std::shared_ptr<Store> store, int64_t size) {
  const auto sequence = std::make_shared<Sequence>();
  sequence->store_ = std::move(store);
  sequence->size_ = size;
  return unwrap(Tensor::from_objects(DType::variant, {}, {sequence}));
}

Tensor Sequence::of(std::span<const Tensor> elements) {
  auto store = std::make_shared<Store>();
  for (const Tensor& element : elements)
    store->elements.push_back(as_element(element, elements[0].dtype()));
  return wrap(std::move(store), std::ssize(elements));
}

Tensor Sequence::at(int64_t index) const {
  const std::lock_guard lock(store_->mutex);
  return store_->elements[index];
}

std::vector<Tensor> Sequence::elements() const {
  const std::lock_guard lock(store_->mutex);
  return {store_->elements.begin(), store_->elements.begin() + size_};
}

Tensor Sequence::appended(const Tensor& element) const {
  if (size_ == 0) return of({&element, 1});
  const Tensor last = as_element(element, at(0).dtype());
  const std::lock_guard lock(store_->mutex);
  std::shared_ptr<Store> store = store_;
  if (std::ssize(store_->elements) != size_) {
    store = std::make_shared<Store>();
    store->elements.assign(store_->elements.begin(), store_->elements.begin() + size_);
  }
  store->elements.push_back(last);
  return wrap(std::move(store), size_ + 1);
}

std::string Sequence::to_string() const {
  return cat("sequence of ", size_, size_ == 1 ? " tensor" : " tensors");
}

Tensor make_none() {
  return unwrap(Tensor::from_objects(DType::variant, {}, {std::make_shared<None>()}));
}

bool is_none(const Tensor& tensor) { return object_in<None>(tensor) != nullptr; }

Tensor detached(const Tensor& variant, bool keeps_device) {
  if (is_none(variant)) return {};
  if (!is_sequence(variant)) return variant;
  std::vector<Tensor> elements = Sequence::in(variant).elements();
  for (Tensor& element : elements)
    element = copy_to(element, keeps_device ? device_memory(element).device : nullptr);
  return Sequence::of(elements);
}

Tensor concatenate(std::span<const Tensor> parts, int64_t axis, bool is_new_axis) {
  const Tensor& first = parts[0];
  axis = normalize_axis(axis, first.rank() + (is_new_axis ? 1 : 0));
  Ints shape = first.shape();
  int64_t total = 0;
  for (const Tensor& part : parts) {
    if (!is_new_axis && part.rank() == first.rank()) shape[axis] = part.shape()[axis];
    if (part.dtype() != first.dtype() || part.shape() != shape)
      invalid("cannot join ", type_string(first), " and ", type_string(part));
    total += is_new_axis ? 1 : shape[axis];
  }
  if (is_new_axis) shape.insert(shape.begin() + axis, 0);
  shape[axis] = total;
  const Tensor whole = unwrap(Tensor::allocate(first.dtype(), shape));
  size_t offset = 0;
  for (const Tensor& part : parts)
    offset = copy_rows(whole, unwrap(part.to_host()), axis, offset, true);
  return owning(whole);
}

std::vector<Tensor> split(const Tensor& whole, int64_t axis, const Ints& sizes) {
  const Tensor on_host = unwrap(whole.to_host());
  std::vector<Tensor> parts;
  Ints shape = whole.shape();
  size_t offset = 0;
  for (const int64_t size : sizes) {
    shape[axis] = size;
    const Tensor part = unwrap(Tensor::allocate(whole.dtype(), shape));
    offset = copy_rows(on_host, part, axis, offset, false);
    parts.push_back(owning(part));
  }
  return parts;
}

StatusOr<Tensor> make_sequence(const std::vector<Tensor>& elements) {
  return catching([&] { return Sequence::of(elements); });
}

bool is_sequence(const Tensor& tensor) { return object_in<Sequence>(tensor) != nullptr; }

StatusOr<std::vector<Tensor>> sequence_elements(const Tensor& sequence) {
  return catching([&] { return Sequence::in(sequence).elements(); });
}

}  // namespace tenon
