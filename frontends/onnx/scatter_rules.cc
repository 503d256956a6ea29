#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable scatter_rules() { return {}; }

}  // namespace tenon::onnx
