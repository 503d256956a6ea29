#include "frontends/libtensorflow/eager_handles.h"

#include "frontends/libtensorflow/devices.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/libtensorflow/tensor.h"
#include "tenon/device.h"

using namespace tenon;
using namespace tenon::capi;

namespace {

const TFE_TensorHandle& valid(const TFE_TensorHandle* handle) {
  return required(handle, "the handle");
}

}  // namespace

TFE_TensorHandle::TFE_TensorHandle(Tensor value, const std::string& maker)
    : tensor(std::move(value)),
      device(full_device_name(maker)),
      backing_device(full_device_name(tensor.device())) {}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle(to_core(tensor), ""); });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return from_core(valid(handle).tensor).release(); });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle(valid(handle)); });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* /*context*/,
                                               const char* device, TF_Status* status) {
  return guarded(status, [&] {
    const StatusOr<DeviceInfo> target = find_device(device);
    if (!target.ok()) invalid(target.status().message());
    return new TFE_TensorHandle(unwrap(valid(handle).tensor.to_device(target->name)), target->name);
  });
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return static_cast<TF_DataType>(handle->tensor.dtype());
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(
      status, [&] { return valid(handle).tensor.rank(); }, -1);
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  const auto size = [&] {
    const Tensor& tensor = valid(handle).tensor;
    if (axis < 0 || axis >= tensor.rank()) invalid(type_string(tensor), " has no axis ", axis);
    return tensor.dim(axis);
  };
  return guarded(status, size, -1);
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(
      status, [&] { return valid(handle).tensor.size(); }, -1);
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return valid(handle).device.c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return valid(handle).backing_device.c_str(); });
}
