// Devices under TensorFlow's names, and the ConfigProto that picks one.
#pragma once

#include <string>

#include "tenon/model.h"
#include "tensorflow/c/c_api.h"

namespace tenon::capi {

// Reads the number of threads and the choice of GPU. The rest concerns TensorFlow's own machinery.
ModelOptions read_config(const void* config, size_t length);

// "/job:localhost/replica:0/task:0/device:GPU:0" for the core's "CUDA:0". Empty stands for the
// host.
std::string full_device_name(const std::string& device);

// The CPU first.
TF_DeviceList* list_devices(const ModelOptions& options);

}  // namespace tenon::capi
