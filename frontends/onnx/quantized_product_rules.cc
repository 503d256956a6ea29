#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable quantized_product_rules() { return {}; }

}  // namespace tenon::onnx
