#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable linear_algebra_rules() { return {}; }

}  // namespace tenon::onnx
