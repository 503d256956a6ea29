#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable pooling_rules() { return {}; }

}  // namespace tenon::onnx
