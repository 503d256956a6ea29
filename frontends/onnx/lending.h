// Reading a model whose weights stay where they are until it has been loaded.
#pragma once

#include "frontends/onnx/proto.h"
#include "frontends/weight_loans.h"

namespace tenon::onnx {

// As in proto.h, but large tensors point into `bytes` and the files of external data.
ModelProto parse_model(std::string_view bytes, const std::string& path, WeightLoans& loans);

}  // namespace tenon::onnx
