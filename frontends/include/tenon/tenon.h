// The whole C++ API.
#pragma once

#include "tenon/cancellation.h"
#include "tenon/config.h"
#include "tenon/device.h"
#include "tenon/dtype.h"
#include "tenon/function.h"
#include "tenon/load.h"
#include "tenon/model.h"
#include "tenon/ops.h"
#include "tenon/random.h"
#include "tenon/sequence.h"
#include "tenon/signature.h"
#include "tenon/status.h"
#include "tenon/tensor.h"
#include "tenon/tensor_files.h"
#include "tenon/tensor_like.h"
#include "tenon/variable.h"
