// Memory that is shared with other libraries: NumPy's arrays, and DLPack.
#pragma once

#include "frontends/python/bindings.h"
#include "tenon/tensor.h"

namespace tenon::python {

// A view of a NumPy array, as `dtype` if that is given. No tensor if NumPy has no plain type for
// its elements, or if they are not aligned or not in this machine's byte order.
Tensor borrow_array(nb::handle array, DType dtype = DType::invalid);

// A view of anything that has `__dlpack__`, or of a DLPack capsule. For memory on a device, see
// `borrow_from_device`.
Tensor borrow_dlpack(nb::handle source);

// A NumPy array over the tensor's memory, or over a copy if that is a device's. A type that NumPy
// lacks appears as unsigned integers.
nb::object share_as_array(const Tensor& tensor);

// An object with `__dlpack__`, over the tensor's memory.
nb::object share_as_dlpack(const Tensor& tensor);
// DLPack's type and id for the tensor's memory; the host's, if DLPack cannot name it.
std::pair<int32_t, int32_t> dlpack_device_of(const Tensor& tensor);

// `to_host`, without the GIL.
Tensor on_host(const Tensor& tensor);

// `view` is of the memory of `source`. While an earlier such view of the same object is alive, this
// gives that one instead; so an array that is passed again counts as the same tensor.
Tensor known_by_owner(nb::handle source, const Tensor& view);

// What `known_by_owner` would give for a NumPy array that it has seen, found without making a new
// view; a model may be fed hundreds of weights on each run. No tensor if there is none.
Tensor known_array(nb::handle array);

}  // namespace tenon::python
