// A ResNet that is published as weights alone, with no ONNX file.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <tenon/tenon.h>

#include <string>

namespace samples {

// Writes the network that `config` describes in Tenon's text form, and loads it. Its first input is
// the image. The others are constant inputs, whose values are read into `weights`.
tenon::Model load_resnet(const nlohmann::json& config, const std::string& safetensors,
                         tenon::NamedTensors& weights);

}  // namespace samples
