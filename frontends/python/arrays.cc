#include "frontends/python/arrays.h"

#include <nanobind/ndarray.h>

#include <string_view>
#include <unordered_map>

#include "core/tensor_parts.h"

namespace tenon::python {
namespace {

// From a format of Python's struct module.
DType buffer_dtype(const Py_buffer& buffer) {
  std::string_view format = buffer.format;
  if (format.starts_with('=') || format.starts_with('<')) format.remove_prefix(1);
  char kind = 0;
  if (format == "Zf" || format == "Zd") kind = 'c';
  for (const auto& [codes, meaning] :
       {std::pair("efd", 'f'), {"bhilq", 'i'}, {"BHILQ", 'u'}, {"?", 'b'}}) {
    if (format.size() == 1 && std::string_view(codes).find(format[0]) != std::string_view::npos)
      kind = meaning;
  }
  for (const DTypeInfo& type : dtypes()) {
    if (type.numpy.starts_with(kind) && type.size() == buffer.itemsize) return type.dtype;
  }
  return DType::invalid;
}

// Kernels rely on a bool being 0 or 1, and a view of other bytes need not be.
Tensor with_valid_bools(const Tensor& tensor) {
  if (tensor.dtype() != DType::bool_) return tensor;
  const Tensor dense = unwrap(tensor.dense());
  const std::span bytes(static_cast<const std::byte*>(dense.data()), dense.byte_size());
  const bool valid =
      std::ranges::all_of(bytes, [](std::byte byte) { return byte <= std::byte{1}; });
  return valid ? tensor : unwrap(Tensor::from_bytes(DType::bool_, tensor.shape(), bytes));
}

template <typename Array>
Tensor borrow_ndarray(const Array& array) {
  const nb::dlpack::dtype code = array.dtype();
  const auto type = std::ranges::find_if(dtypes(), [&](const DTypeInfo& candidate) {
    return candidate.dlpack == code.code && candidate.bits == code.bits && code.lanes == 1;
  });
  // Producers differ on whether they pack the types under 8 bits.
  if (type == dtypes().end() || type->bits < 8) {
    unimplemented("DLPack's type ", int{code.code}, " of ", int{code.bits}, " bits in ", code.lanes,
                  " lanes is not supported");
  }
  if (array.device_type() != nb::device::cpu::value &&
      array.device_type() != nb::device::cuda_host::value) {
    unimplemented("the tensor is in the memory of DLPack's device type ", array.device_type(),
                  "; move it to the host");
  }
  const Tensor tensor = unwrap(Tensor::borrow(
      type->dtype, {array.shape_ptr(), array.shape_ptr() + array.ndim()},
      const_cast<void*>(static_cast<const void*>(array.data())), std::make_shared<Array>(array),
      {array.stride_ptr(), array.stride_ptr() + array.ndim()}));
  storage_of(tensor).is_read_only = Array::ReadOnly;
  return with_valid_bools(tensor);
}

template <typename Framework>
nb::object share_as(const Tensor& tensor, nb::dlpack::dtype code) {
  const nb::capsule owner(new Tensor(tensor),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const auto make = [&]<typename... Access>() {
    return nb::cast(nb::ndarray<Framework, Access...>(tensor.data(), shape.size(), shape.data(),
                                                      owner, tensor.strides().data(), code));
  };
  return tensor.is_read_only() ? make.template operator()<nb::ro>() : make.template operator()<>();
}

nb::dlpack::dtype dlpack_code(int code, int bits) {
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(bits), 1};
}

// The GIL guards it.
struct KnownView {
  std::shared_ptr<const TensorLayout> layout;
  std::weak_ptr<TensorStorage> storage;
};
auto* const known_views = new std::unordered_map<PyObject*, KnownView>;

Tensor earlier_view(nb::handle source) {
  const auto found = known_views->find(source.ptr());
  if (found == known_views->end()) return {};
  return TensorParts::join(found->second.layout, found->second.storage.lock());
}

}  // namespace

Tensor borrow_array(nb::handle array, DType dtype) {
  auto request = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(array.ptr(), request.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return {};
  }
  const std::shared_ptr<Py_buffer> buffer(request.release(), [](Py_buffer* held) {
    if (nb::is_alive()) {
      const HoldGil gil;
      PyBuffer_Release(held);
    }
    delete held;
  });
  if (dtype == DType::invalid) dtype = buffer_dtype(*buffer);
  if (dtype == DType::invalid || info(dtype).bits != 8 * buffer->itemsize ||
      reinterpret_cast<uintptr_t>(buffer->buf) % info(real_dtype(dtype)).size() != 0) {
    return {};
  }
  Ints strides;
  for (const Py_ssize_t bytes : std::span(buffer->strides, buffer->ndim)) {
    if (bytes % buffer->itemsize != 0) return {};
    strides.push_back(bytes / buffer->itemsize);
  }
  const Tensor tensor = unwrap(Tensor::borrow(dtype, {buffer->shape, buffer->shape + buffer->ndim},
                                              buffer->buf, buffer, std::move(strides)));
  storage_of(tensor).is_read_only = buffer->readonly != 0;
  return with_valid_bools(tensor);
}

Tensor borrow_dlpack(nb::handle source) {
  if (nb::ndarray<> array; nb::try_cast(source, array, false)) return borrow_ndarray(array);
  if (nb::ndarray<nb::ro> array; nb::try_cast(source, array, false)) return borrow_ndarray(array);
  // Asking again raises the producer's own reason, if it has one.
  if (nb::hasattr(source, "__dlpack__")) source.attr("__dlpack__")();
  throw nb::type_error(
      "expected an object with __dlpack__, or a DLPack capsule that has not been used");
}

nb::object share_as_array(const Tensor& tensor) {
  expect_values(tensor);
  const DTypeInfo& type = info(tensor.dtype());
  if (type.bits < 8) invalid("NumPy cannot view the elements of ", type_string(tensor));
  const int unsigned_code = static_cast<int>(nb::dlpack::dtype_code::UInt);
  return share_as<nb::numpy>(
      tensor, dlpack_code(type.numpy.empty() ? unsigned_code : type.dlpack, type.bits));
}

nb::object share_as_dlpack(const Tensor& tensor) {
  expect_values(tensor);
  const DTypeInfo& type = info(tensor.dtype());
  if (type.dlpack < 0 || type.bits < 8) {
    throw nb::buffer_error(cat(type.name, " does not cross DLPack; cast it first").c_str());
  }
  return share_as<nb::array_api>(tensor, dlpack_code(type.dlpack, type.bits));
}

Tensor known_array(nb::handle array) {
  const Tensor earlier = earlier_view(array);
  // The bytes of a bool have to be checked again.
  if (!earlier || earlier.dtype() == DType::bool_) return {};
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return {};
  }
  const auto in_bytes = [&](int64_t stride) { return stride * buffer.itemsize; };
  const bool is_same =
      buffer.buf == earlier.data() && buffer_dtype(buffer) == earlier.dtype() &&
      (buffer.readonly != 0) == earlier.is_read_only() &&
      std::ranges::equal(earlier.shape(), std::span(buffer.shape, buffer.ndim)) &&
      std::ranges::equal(earlier.strides(), std::span(buffer.strides, buffer.ndim), {}, in_bytes);
  PyBuffer_Release(&buffer);
  return is_same ? earlier : Tensor();
}

Tensor known_by_owner(nb::handle source, const Tensor& view) {
  TensorStorage& storage = storage_of(view);
  if (!storage.is_borrowed) return view;
  PyObject* const key = source.ptr();
  Tensor earlier = earlier_view(source);
  if (earlier && earlier.data() == view.data() && earlier.dtype() == view.dtype() &&
      earlier.shape() == view.shape() && earlier.strides() == view.strides() &&
      earlier.is_read_only() == view.is_read_only()) {
    return earlier;
  }
  // The view keeps `source` alive, so no other object can come by its address.
  storage.owner = {nb::borrow(source).release().ptr(),
                   [memory = storage.owner](PyObject* object) mutable {
                     memory = nullptr;
                     if (!nb::is_alive()) return;
                     const HoldGil gil;
                     const auto found = known_views->find(object);
                     if (found != known_views->end() && found->second.storage.expired())
                       known_views->erase(found);
                     Py_DECREF(object);
                   }};
  // One reference is ours, and a buffer has another. Without the GIL the count may be out of date,
  // which at worst has work done again.
  storage.may_be_lent_again = [key, own = PyObject_CheckBuffer(key) != 0 ? 2 : 1] {
    return Py_REFCNT(key) > own;
  };
  (*known_views)[key] = {TensorParts::layout(view), TensorParts::storage(view)};
  return view;
}

}  // namespace tenon::python
