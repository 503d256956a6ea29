#include "core/passes/passes.h"

#include "core/graph/analysis.h"

namespace tenon {
namespace {

Rules operator+(Rules first, const Rules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::unique_ptr<Graph> run_passes(const Graph& graph, const Placer& placer, bool optimize) {
  const Rules legalize = {[&](Value root, const Uses& /*uses*/) { return placer.legalize(root); }};
  std::unique_ptr<Graph> current;
  const auto run = [&](const Rules& rules) {
    current = rewrite(current ? *current : graph, rules);
    verify(*current);
  };
  if (optimize) {
    run(algebra_rules() + composite_rules());
    run(scale_folding_rules() + attention_rules());
    run(legalize);
    run(algebra_rules() + transpose_sinking_rules());
    run(Rules{relu_rule()} + epilogue_rules(placer));
    run(algebra_rules() + transpose_cleanup_rules());
  }
  // Last as well, because a device may decline what the rules above made of a node.
  run(legalize);
  return current;
}

}  // namespace tenon
