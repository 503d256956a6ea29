#include "core/passes/passes.h"

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/graph/text.h"

namespace tenon {
namespace {

Rules operator+(Rules first, const Rules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The rules, under the debugger's limit.
Rules counted(const char* pass, const Rules& rules, Debugger& debugger) {
  Rules limited;
  for (const Rule& rule : rules) {
    limited.emplace_back([pass, rule, &debugger](Value root, const Uses& uses) {
      const Value replacement = debugger.may_rewrite() ? rule(root, uses) : Value();
      if (replacement) debugger.count_rewrite(pass, root.node());
      return replacement;
    });
  }
  return limited;
}

}  // namespace

std::unique_ptr<Graph> run_passes(const Graph& graph, const Placer& placer, bool optimize,
                                  Debugger& debugger) {
  const Rule legalize = [&](Value root, const Uses& /*uses*/) { return placer.legalize(root); };
  const Rule open = [&](Value root, const Uses& /*uses*/) { return placer.open_for_fusion(root); };
  std::unique_ptr<Graph> current;
  int passes = 0;
  // The debugger may stop the optional rules, and not the others.
  const auto run = [&](const char* name, const Rules& optional, const Rules& required = {}) {
    if (!current || any_applies(*current, optional + required)) {
      current = rewrite(current ? *current : graph, counted(name, optional, debugger) + required);
      verify(*current);
    }
    if (debugger.dumps()) debugger.dump(cat(++passes, "_", name, ".txt"), to_text(*current, true));
  };
  if (debugger.dumps()) debugger.dump("0_traced.txt", to_text(graph, true));
  if (optimize) {
    run("composites",
        algebra_rules() + quantization_rules() + composite_rules() + layer_norm_rules());
    run("scales_and_attention", padding_rules() + scale_folding_rules() + attention_rules());
    run("placement", {widening_rule(placer)}, {legalize});
    run("transposes", algebra_rules() + transpose_sinking_rules());
    run("epilogues", Rules{relu_rule(), requantization_rule(placer)} + epilogue_rules(placer));
    run("cleanup", algebra_rules() + transpose_cleanup_rules() + Rules{open});
  }
  // Last as well, because a device may decline what the rules above made of a node.
  run("placement", {}, {legalize});
  return current;
}

}  // namespace tenon
