#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable normalization_rules() { return {}; }

}  // namespace tenon::onnx
