#include "frontends/python/arrays.h"

#include <nanobind/ndarray.h>

#include <string_view>
#include <unordered_map>

#include "core/devices/registry.h"
#include "core/growth.h"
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

const Device& dlpack_device(std::pair<int32_t, int32_t> place) {
  std::string reason = "no plugin shares such memory";
  for (const DeviceType* type : Registry::global_with_installed().device_types()) {
    if (type->abi().dlpack_type != place.first) continue;
    for (const auto& device : type->devices()) {
      if (device->dlpack_device() == place) return *device;
    }
    reason = type->devices().empty() ? std::string(type->why_no_device().message())
                                     : cat("there is no ", type->name(), ":", place.second);
  }
  unimplemented("the tensor is in the memory of DLPack's device type ", place.first, ", and ",
                reason, "; move it to the host");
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
  const Ints shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const Ints strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  void* const address = const_cast<void*>(static_cast<const void*>(array.data()));
  const auto owner = std::make_shared<Array>(array);
  const bool is_on_host = array.device_type() == nb::device::cpu::value ||
                          array.device_type() == nb::device::cuda_host::value;
  const std::pair place(array.device_type(), array.device_id());
  const Tensor tensor =
      is_on_host
          ? unwrap(Tensor::borrow(type->dtype, shape, address, owner, strides))
          : without_gil([&] {
              return borrow_from_device(dlpack_device(place),
                                        make_layout(type->dtype, shape, strides), address, owner);
            });
  storage_of(tensor).is_read_only = Array::ReadOnly;
  return is_on_host ? with_valid_bools(tensor) : tensor;
}

// Dropping a loan waits for the device, and Python drops it with the GIL held.
Block without_gil_at_the_end(Block loan) {
  void* const address = loan.get();
  return {address, [loan = std::move(loan)](void* /*address*/) mutable {
            const ReleaseGil released;
            loan = nullptr;
          }};
}

Block memory_to_share(const Tensor& tensor) {
  return device_memory(tensor) ? without_gil_at_the_end(lend_from_device(tensor))
                               : Block(std::make_shared<Tensor>(tensor), tensor.data());
}

template <typename Framework>
nb::object share_as(const Tensor& tensor, const Block& block, nb::dlpack::dtype code) {
  const nb::capsule owner(new Block(block),
                          [](void* kept) noexcept { delete static_cast<Block*>(kept); });
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const std::pair<int32_t, int32_t> place = dlpack_device_of(tensor);
  const auto make = [&]<typename... Access>() {
    return nb::cast(nb::ndarray<Framework, Access...>(block.get(), shape.size(), shape.data(),
                                                      owner, tensor.strides().data(), code,
                                                      place.first, place.second));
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

// In units of which an element has `scale`. NumPy makes up the stride of an axis of one element.
bool has_strides(const Tensor& tensor, const int64_t* strides, int64_t scale) {
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    if (tensor.shape()[axis] != 1 && tensor.strides()[axis] * scale != strides[axis]) return false;
  }
  return true;
}

Tensor earlier_view(nb::handle source) {
  const auto found = known_views->find(source.ptr());
  if (found == known_views->end()) return {};
  return TensorParts::join(found->second.layout, found->second.storage.lock());
}

// The tensor behind an array that we have made, for as long as that array's memory is in use. So a
// cache that is fed back as an array still has its room.
class RememberedTensor {
 public:
  explicit RememberedTensor(Tensor tensor) : tensor_(std::move(tensor)) {}
  RememberedTensor(const RememberedTensor&) = delete;
  RememberedTensor& operator=(const RememberedTensor&) = delete;
  // A view may have outlived the array, and another object have its address by now.
  ~RememberedTensor() {
    if (TensorParts::storage(earlier_view(array_)) == TensorParts::storage(tensor_))
      known_views->erase(array_.ptr());
  }

  void set_array(nb::handle array) {
    array_ = array;
    (*known_views)[array.ptr()] = {TensorParts::layout(tensor_), TensorParts::storage(tensor_)};
  }

 private:
  Tensor tensor_;
  nb::handle array_;
};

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

std::pair<int32_t, int32_t> dlpack_device_of(const Tensor& tensor) {
  const Device* const device = device_memory(tensor).device;
  const bool shares = device != nullptr && device->dlpack_device().first != 0;
  return shares ? device->dlpack_device() : std::pair(nb::device::cpu::value, 0);
}

Tensor on_host(const Tensor& tensor) {
  return device_memory(tensor) ? unwrap(without_gil([&] { return tensor.to_host(); })) : tensor;
}

nb::object share_as_array(const Tensor& tensor) {
  expect_values(tensor);
  const DTypeInfo& type = info(tensor.dtype());
  if (type.bits < 8) invalid("NumPy cannot view the elements of ", type_string(tensor));
  const int unsigned_code = static_cast<int>(nb::dlpack::dtype_code::UInt);
  const auto code = dlpack_code(type.numpy.empty() ? unsigned_code : type.dlpack, type.bits);
  if (!is_grown(tensor)) {
    const Tensor there = on_host(tensor);
    return share_as<nb::numpy>(there, memory_to_share(there), code);
  }
  const auto remembered = std::make_shared<RememberedTensor>(tensor);
  nb::object array = share_as<nb::numpy>(tensor, Block(remembered, tensor.data()), code);
  remembered->set_array(array);
  return array;
}

nb::object share_as_dlpack(const Tensor& tensor) {
  expect_values(tensor);
  const DTypeInfo& type = info(tensor.dtype());
  if (type.dlpack < 0 || type.bits < 8) {
    throw nb::buffer_error(cat(type.name, " does not cross DLPack; cast it first").c_str());
  }
  return share_as<nb::array_api>(tensor, memory_to_share(tensor),
                                 dlpack_code(type.dlpack, type.bits));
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
  const bool is_same = buffer.buf == earlier.data() && buffer_dtype(buffer) == earlier.dtype() &&
                       (buffer.readonly != 0) == earlier.is_read_only() &&
                       std::ranges::equal(earlier.shape(), std::span(buffer.shape, buffer.ndim)) &&
                       has_strides(earlier, buffer.strides, buffer.itemsize);
  PyBuffer_Release(&buffer);
  return is_same ? earlier : Tensor();
}

Tensor known_by_owner(nb::handle source, const Tensor& view) {
  TensorStorage& storage = storage_of(view);
  if (!storage.is_borrowed) return view;
  PyObject* const key = source.ptr();
  Tensor earlier = earlier_view(source);
  if (earlier && location_of(earlier) == location_of(view) && earlier.dtype() == view.dtype() &&
      earlier.shape() == view.shape() && has_strides(earlier, view.strides().data(), 1) &&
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
