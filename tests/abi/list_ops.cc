// Prints the core's ops in the form of frozen/v1/ops.txt.
#include <array>
#include <iostream>
#include <variant>

#include "core/ops/op_def.h"

int main() {
  constexpr std::array kTypes = {"int",  "float", "bool",   "string", "dtype",
                                 "ints", "shape", "tensor", "types",  "subgraph"};
  static_assert(kTypes.size() == std::variant_size_v<tenon::AttrValue>);
  for (const tenon::OpDef& op : tenon::all_ops()) {
    std::cout << op.name << ": revision " << op.revision << ", inputs ";
    if (op.num_inputs == tenon::OpDef::kAnyNumber) {
      std::cout << "any";
    } else {
      std::cout << op.num_inputs - op.num_optional << " to " << op.num_inputs;
    }
    std::cout << ", attributes " << op.attrs.size() << '\n';
    for (const tenon::AttrDef& attr : op.attrs) {
      std::cout << op.name << '.' << attr.name << ": " << kTypes.at(attr.value.index());
      if (!attr.required) std::cout << " = " << tenon::identity_key(attr.value);
      std::cout << '\n';
    }
  }
}
