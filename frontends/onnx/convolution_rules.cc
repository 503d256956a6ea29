#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable convolution_rules() { return {}; }

}  // namespace tenon::onnx
