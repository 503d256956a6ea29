#include "frontends/libtensorflow/tensor.h"

#include <cstring>
#include <vector>

#include "core/host_memory.h"
#include "core/tensor_parts.h"
#include "frontends/libtensorflow/status.h"
#include "tensorflow/c/tf_tstring.h"

namespace tenon::capi {
namespace {

size_t element_size(DType dtype) {
  return dtype == DType::string ? sizeof(TF_TString) : info(dtype).size();
}

// The others are strings, handles, bools that may be any byte, and what the core packs.
bool has_same_layout(DType dtype) { return info(dtype).bits >= 8 && dtype != DType::bool_; }

Ints shape_of(const int64_t* dims, int num_dims) {
  const std::span sizes = array_of(dims, num_dims);
  return {sizes.begin(), sizes.end()};
}

OwnedTensor make_tensor(DType dtype, Ints shape, std::shared_ptr<void> memory, size_t length) {
  expect_base_dtype(dtype);
  if (length < element_count(shape) * element_size(dtype))
    invalid(length, " bytes are too few for ", name(dtype), "[", join(shape), "]");
  auto tensor = std::make_unique<TF_Tensor>(TF_Tensor{dtype, shape, memory, length});
  if (has_same_layout(dtype)) {
    void* data = memory.get();
    tensor->view = unwrap(Tensor::borrow(dtype, std::move(shape), data, std::move(memory)));
  }
  return tensor;
}

bool is_aligned(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % kHostAlignment == 0;
}

Tensor packed(const TF_Tensor& from) {
  Tensor to = unwrap(Tensor::allocate(from.dtype, from.shape));
  const int bits = info(from.dtype).bits;
  const auto* bytes = static_cast<const uint8_t*>(from.memory.get());
  auto* fields = static_cast<uint8_t*>(to.data());
  for (int64_t i = 0; i < to.size(); ++i)
    fields[i * bits / 8] |= (bytes[i] & ((1 << bits) - 1)) << (i * bits % 8);
  return to;
}

Block unpacked(const Tensor& from) {
  Block to = allocate_host(from.size());
  const int bits = info(from.dtype()).bits;
  const auto* fields = static_cast<const uint8_t*>(from.data());
  auto* bytes = static_cast<uint8_t*>(to.get());
  const int sign = info(from.dtype()).kind == DTypeClass::kSigned ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < from.size(); ++i) {
    const int field = (fields[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
    bytes[i] = static_cast<uint8_t>((field ^ sign) - sign);
  }
  return to;
}

// Empty strings, which it frees along with itself.
Block allocate_strings(size_t length) {
  const Block block = allocate_host(length);
  const std::span strings(static_cast<TF_TString*>(block.get()), length / sizeof(TF_TString));
  for (TF_TString& string : strings) TF_StringInit(&string);
  return {block.get(), [block, strings](void* /*data*/) {
            for (TF_TString& string : strings) TF_StringDealloc(&string);
          }};
}

Block copied_strings(const Tensor& from) {
  const std::vector<std::string_view> texts = from.strings();
  Block owner = allocate_strings(texts.size() * sizeof(TF_TString));
  auto* strings = static_cast<TF_TString*>(owner.get());
  for (size_t i = 0; i < texts.size(); ++i) {
    TF_StringCopy(&strings[i], texts[i].data(), texts[i].size());
    if (TF_StringGetSize(&strings[i]) != texts[i].size()) throw std::bad_alloc();
  }
  return owner;
}

void refuse_handles(DType dtype) {
  if (dtype == DType::resource || dtype == DType::variant)
    unimplemented("a tensor of type ", name(dtype), " cannot pass through the C API");
}

}  // namespace

Tensor to_core(const TF_Tensor* tensor) {
  const TF_Tensor& from = required(tensor, "the tensor");
  if (from.view) return from.view;
  refuse_handles(from.dtype);
  const size_t count = element_count(from.shape);
  if (from.dtype == DType::bool_) {
    const std::span bytes(static_cast<const std::byte*>(from.memory.get()), count);
    return unwrap(Tensor::from_bytes(from.dtype, from.shape, bytes));
  }
  if (from.dtype != DType::string) return packed(from);
  std::vector<std::string_view> texts;
  for (const auto& string : std::span(static_cast<const TF_TString*>(from.memory.get()), count))
    texts.emplace_back(TF_StringGetDataPointer(&string), TF_StringGetSize(&string));
  return unwrap(Tensor::from_strings(from.shape, texts));
}

OwnedTensor from_core(Tensor tensor) {
  const DType dtype = tensor.dtype();
  refuse_handles(dtype);
  tensor = unwrap(unwrap(tensor.to_host()).dense());
  const size_t length = tensor.size() * element_size(dtype);
  if (info(dtype).bits < 8) {
    Block memory = dtype == DType::string ? copied_strings(tensor) : unpacked(tensor);
    return make_tensor(dtype, tensor.shape(), std::move(memory), length);
  }
  if (tensor.is_read_only() || storage_of(tensor).is_borrowed ||
      TensorParts::storage(tensor).use_count() > 1) {
    tensor = unwrap(tensor.copy());
  }
  return make_tensor(dtype, tensor.shape(), Block(TensorParts::storage(tensor), tensor.data()),
                     length);
}

}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

size_t TF_DataTypeSize(TF_DataType type) {
  const auto dtype = static_cast<DType>(type);
  return is_ref(dtype) ? 0 : info(dtype).size();
}

TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length) {
  return guarded(nullptr, [&] {
    const Block memory = type == TF_STRING ? allocate_strings(length) : allocate_host(length);
    return make_tensor(static_cast<DType>(type), shape_of(dims, num_dims), memory, length)
        .release();
  });
}

TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data,
                        size_t length,
                        void (*deallocator)(void* data, size_t length, void* context),
                        void* context) {
  return guarded(nullptr, [&] {
    Block memory(data, [=](void* address) {
      if (deallocator != nullptr) deallocator(address, length, context);
    });
    if (length > 0) required(static_cast<char*>(data), "the data");
    const bool is_kept = type == TF_STRING || is_aligned(data);
    if (!is_kept) {
      const Block aligned = allocate_host(length);
      std::memcpy(aligned.get(), data, length);
      memory = aligned;
    }
    OwnedTensor tensor =
        make_tensor(static_cast<DType>(type), shape_of(dims, num_dims), memory, length);
    tensor->is_callers = is_kept;
    return tensor.release();
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  const bool is_shared = tensor->view ? tensor->memory.use_count() > 2 ||
                                            TensorParts::storage(tensor->view).use_count() > 1
                                      : tensor->memory.use_count() > 1;
  return tensor->is_callers || is_shared ? nullptr : tensor;
}

TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return static_cast<TF_DataType>(tensor->dtype);
}
int TF_NumDims(const TF_Tensor* tensor) { return static_cast<int>(tensor->shape.size()); }

int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return axis >= 0 && axis < TF_NumDims(tensor) ? tensor->shape[axis] : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return element_count(tensor->shape); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->length; }
size_t TF_TensorDefaultAlignment() { return kHostAlignment; }
bool TF_TensorIsAligned(const TF_Tensor* tensor) { return is_aligned(tensor->memory.get()); }

void* TF_TensorData(const TF_Tensor* tensor) {
  if (tensor->view) tensor->view.mark_changed();
  return tensor->memory.get();
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] {
    const TF_Tensor& source = required(from, "the source");
    const auto dtype = static_cast<DType>(type);
    const Ints shape = shape_of(dims, num_dims);
    if (info(source.dtype).bits == 0 || info(dtype).bits == 0)
      invalid("only numbers can be bitcast");
    if (element_count(source.shape) * element_size(source.dtype) !=
        element_count(shape) * element_size(dtype)) {
      invalid(name(source.dtype), "[", join(source.shape), "] and ", name(dtype), "[", join(shape),
              "] differ in their number of bytes");
    }
    const OwnedTensor cast = make_tensor(dtype, shape, source.memory, source.length);
    cast->is_callers = source.is_callers;
    required(to, "the target") = std::move(*cast);
  });
}
