#include "core/passes/pattern.h"

#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

bool is_number(Value value) { return is_floating(value.dtype()) && scalar_literal(value); }

bool is_rounding_of(Value value, double number) {
  if (!is_number(value)) return false;
  const double rounded = element_as_double(scalar_tensor(value.dtype(), number), 0);
  return *scalar_literal(value) == rounded;
}

}  // namespace

struct Pattern::Part {
  std::function<bool(Value)> test;
  std::string op;
  std::vector<Pattern> operands;
};

Pattern::Pattern() : part_(std::make_shared<Part>()) {}

Pattern::Pattern(std::function<bool(Value)> test)
    : part_(std::make_shared<Part>(Part{std::move(test)})) {}

Pattern::Pattern(double number)
    : Pattern([number](Value value) { return is_rounding_of(value, number); }) {}

Pattern::Pattern(std::string op, std::vector<Pattern> operands)
    : part_(std::make_shared<Part>(Part{nullptr, std::move(op), std::move(operands)})) {}

Pattern any_constant() { return Pattern(&Value::is_constant); }

Pattern any_number() { return Pattern(is_number); }

Match::Match(const Pattern& formula, Value root, const Uses& uses) : formula_(formula) {
  if (!root.is(formula.part_->op) || !solve({{formula.part_.get(), root}})) return;
  const Values inner = inner_values();
  matched_ = std::ranges::all_of(inner, [&](Value value) {
    int64_t readers = 0;
    for (const Value reader : inner) readers += std::ranges::count(reader.node().inputs, value);
    return value == root || uses(value) <= readers;
  });
}

bool Match::solve(std::vector<Goal> goals) {
  if (goals.empty()) return true;
  const auto [part, value] = goals.back();
  goals.pop_back();
  if (!value) return false;
  if (const auto bound = values_.find(part); bound != values_.end()) {
    return bound->second == value && solve(std::move(goals));
  }
  if ((part->test && !part->test(value)) || (!part->op.empty() && !value.is(part->op)))
    return false;

  Values operands = part->op.empty() ? Values() : value.node().inputs;
  while (!operands.empty() && !operands.back()) operands.pop_back();
  if (operands.size() != part->operands.size()) return false;
  values_[part] = value;
  const int orders = !operands.empty() && value.node().op->has(kCommutative) ? 2 : 1;
  for (int order = 0; order < orders; ++order) {
    std::vector<Goal> more = goals;
    for (size_t i = 0; i < operands.size(); ++i)
      more.emplace_back(part->operands[i].part_.get(), operands[i]);
    if (solve(std::move(more))) return true;
    std::ranges::reverse(operands);
  }
  values_.erase(part);
  return false;
}

Values Match::inner_values() const {
  Values inner;
  for (const auto& [part, value] : values_) {
    if (!part->op.empty() && std::ranges::count(inner, value) == 0) inner.push_back(value);
  }
  std::ranges::sort(inner, {}, &Value::id);
  return inner;
}

}  // namespace tenon
