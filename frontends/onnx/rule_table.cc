#include "frontends/onnx/rules.h"

namespace tenon::onnx {

const RuleTable& all_rules() {
  static const auto* const rules = [] {
    auto* table = new RuleTable;
    for (const auto family : {attention_rules,
                              control_rules,
                              convolution_rules,
                              detection_rules,
                              elementwise_rules,
                              indexing_rules,
                              layer_rules,
                              linear_algebra_rules,
                              linear_attention_rules,
                              loss_rules,
                              microsoft_rules,
                              microsoft_attention_rules,
                              normalization_rules,
                              pooling_rules,
                              quantization_rules,
                              quantized_product_rules,
                              random_rules,
                              recurrent_rules,
                              reduction_rules,
                              resize_rules,
                              sampling_rules,
                              scatter_rules,
                              search_rules,
                              sequence_rules,
                              shape_rules,
                              signal_rules,
                              text_rules,
                              training_rules}) {
      table->merge(family());
    }
    return table;
  }();
  return *rules;
}

}  // namespace tenon::onnx
