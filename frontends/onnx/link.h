// Makes one self-contained graph of a model's graph and functions.
#pragma once

#include "frontends/onnx/proto.h"

namespace tenon::onnx {

// In the result, at every depth, calls are replaced by the functions' nodes, each node has its
// opset and follows those that it reads, and each graph knows its captures.
GraphProto link(const ModelProto& model);

}  // namespace tenon::onnx
