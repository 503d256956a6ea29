#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable sampling_rules() { return {}; }

}  // namespace tenon::onnx
