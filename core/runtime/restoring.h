// Finds the way back from what the prologue made of weights to the weights themselves, so that
// their host copies can go. It leads through views, Transpose, Concat, and one scaling.
#pragma once

#include <unordered_map>

#include "core/graph/graph.h"
#include "core/weight.h"

namespace tenon {

// Null unless the value is a Constant that is a weight.
Weight* weight_of(Value value);

class WeightRestorers {
 public:
  // Told of each constant that is computed. Undoing a scaling takes its operands, which are held
  // until `forget_operands`.
  void note(const Node& node, std::span<const Block> inputs, const Block& output);
  void forget_operands() { scalings_.clear(); }

  // Has each weight that can be found from the value rely on `restore`, which writes that value.
  void offer(Value value, const Restore& restore) const { offer(value, restore, 0); }

 private:
  struct Scaling {
    int side;  // of the operand that is scaled
    Block operand;
    Block scales;
    Block product;
  };

  void offer(Value value, const Restore& restore, int depth) const;

  std::unordered_map<const Node*, Scaling> scalings_;
};

}  // namespace tenon
