#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable resize_rules() { return {}; }

}  // namespace tenon::onnx
