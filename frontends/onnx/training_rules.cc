#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable training_rules() { return {}; }

}  // namespace tenon::onnx
