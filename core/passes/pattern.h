// Patterns that read as the formulas they match.
//
//   const Pattern x;
//   if (const Match match(x * Pattern("Sigmoid", {x}), root, uses); match) ... match[x] ...
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/passes/rewrite.h"

namespace tenon {

// A pattern that occurs twice in a formula must match the same value both times.
class Pattern {
 public:
  // Any value.
  Pattern();
  // A value that passes the test.
  explicit Pattern(std::function<bool(Value)> test);
  // A float literal of one element that is `number`, to the precision of its type.
  Pattern(double number);  // NOLINT(google-explicit-constructor)
  // A result of `op`. The operands of a commutative op match in either order; optional ones that
  // are not listed must be absent.
  Pattern(std::string op, std::vector<Pattern> operands);

 private:
  friend class Match;
  struct Part;
  std::shared_ptr<const Part> part_;
};

inline Pattern operator+(const Pattern& a, const Pattern& b) { return {"Add", {a, b}}; }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return {"Sub", {a, b}}; }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return {"Mul", {a, b}}; }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return {"Div", {a, b}}; }

Pattern any_constant();
// A float literal of one element.
Pattern any_number();

class Match {
 public:
  // Matches `root`, provided that nothing outside the formula reads its inner results.
  Match(const Pattern& formula, Value root, const Uses& uses);

  explicit operator bool() const { return matched_; }
  Value operator[](const Pattern& pattern) const { return values_.at(pattern.part_.get()); }

  // Whether the pattern is a part of the formula that matched.
  bool has(const Pattern& pattern) const { return values_.contains(pattern.part_.get()); }

  // Makes the nodes that are added next stand for the matched ones. Call it when the rule fires.
  void absorb() const { inherit_sources(inner_values()); }

 private:
  using Goal = std::pair<const Pattern::Part*, Value>;

  bool solve(std::vector<Goal> goals);
  // The results of the formula's ops, in the graph's order.
  Values inner_values() const;

  std::map<const Pattern::Part*, Value> values_;
  Pattern formula_;
  bool matched_ = false;
};

}  // namespace tenon
