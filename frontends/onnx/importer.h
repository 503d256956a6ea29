// The ONNX importer. It absorbs opset versions, so that nothing behind it knows of ONNX.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/source.h"

namespace tenon {
class WeightLoans;
}

namespace tenon::onnx {

// `bytes` are those of the file at `path`, and only `loans`, which may be null, needs them
// afterwards. The path is empty, or ends in '/', for a model that has no file.
std::shared_ptr<const Source> import_model(std::string_view bytes, const std::string& path,
                                           WeightLoans* loans);

// The ops that have rules, sorted. Those of other domains are named as "com.microsoft.Attention".
std::vector<std::string> supported_ops();

}  // namespace tenon::onnx
