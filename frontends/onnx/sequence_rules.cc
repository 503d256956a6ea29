// Sequences and optionals. Neither knows its element type while it is empty.
#include "core/ops/control.h"
#include "core/ops/sequences.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

Results import_sequence_empty(OnnxNode& n) {
  n.ignore("dtype");
  return sequence_of(n.graph(), {});
}

Results import_split_to_sequence(OnnxNode& n) {
  return split_to_sequence(n.input(0), n.optional_input(1), n.integer("axis", 0),
                           n.flag("keepdims", true));
}

Results import_concat_from_sequence(OnnxNode& n) {
  return concat_sequence(n.input(0), n.required<int64_t>("axis"), n.flag("new_axis"), n.key());
}

Results import_optional(OnnxNode& n) {
  n.ignore("type");
  return n.optional_input(0) ? n.input(0) : none(n.graph());
}

Results import_optional_has_element(OnnxNode& n) {
  return n.optional_input(0) ? has_value(n.input(0)) : bool_value(n.graph(), false);
}

Results import_optional_get_element(OnnxNode& n) {
  if (n.input(0).is("None")) invalid("the optional has no value");
  return n.input(0);
}

}  // namespace

RuleTable sequence_rules() {
  return {
      {"SequenceEmpty", import_sequence_empty},
      {"SequenceConstruct", [](OnnxNode& n) { return sequence_of(n.graph(), n.inputs()); }},
      {"SequenceLength", [](OnnxNode& n) { return sequence_length(n.input(0)); }},
      {"SequenceAt", [](OnnxNode& n) { return sequence_at(n.input(0), n.input(1), n.key()); }},
      {"SequenceInsert",
       [](OnnxNode& n) { return sequence_insert(n.input(0), n.input(1), n.optional_input(2)); }},
      {"SequenceErase",
       [](OnnxNode& n) { return sequence_erase(n.input(0), n.optional_input(1)); }},
      {"SplitToSequence", import_split_to_sequence},
      {"ConcatFromSequence", import_concat_from_sequence},
      {"Optional", import_optional},
      {"OptionalHasElement", import_optional_has_element},
      {"OptionalGetElement", import_optional_get_element},
  };
}

}  // namespace tenon::onnx
