// The whole C++ API.
#pragma once

#include "tenon/config.h"
#include "tenon/device.h"
#include "tenon/dtype.h"
#include "tenon/load.h"
#include "tenon/model.h"
#include "tenon/signature.h"
#include "tenon/status.h"
#include "tenon/tensor.h"
#include "tenon/tensor_files.h"
