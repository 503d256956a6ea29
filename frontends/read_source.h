// The first half of `load`, for tools that run one file in several ways.
#pragma once

#include <memory>
#include <string>

#include "core/graph/source.h"
#include "tenon/load.h"

namespace tenon {

// Throws the reason if the file is no model. The weights are plain tensors, so no device's results
// rest on what another's kernels have made of them.
std::shared_ptr<const Source> read_source(const std::string& path, const ModelPart& part = {});

}  // namespace tenon
