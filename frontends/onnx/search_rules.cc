#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable search_rules() { return {}; }

}  // namespace tenon::onnx
