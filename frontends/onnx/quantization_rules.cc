#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable quantization_rules() { return {}; }

}  // namespace tenon::onnx
