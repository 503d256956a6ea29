#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable loss_rules() { return {}; }

}  // namespace tenon::onnx
