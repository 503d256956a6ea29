// Dimensions: integer expressions over named symbols.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tenon {

// The values of symbols, by name.
using SymbolValues = std::map<std::string, int64_t>;

// A polynomial over symbols, floor divisions, minima and maxima, kept in a canonical form. Equal
// Dims always have equal values; unequal ones may too. Arithmetic throws on overflow.
class Dim {
 public:
  // Past these, arithmetic throws RESOURCE_EXHAUSTED. They bound its recursion and its time.
  static constexpr int kMaxDepth = 128;     // of divisions, minima and maxima within each other
  static constexpr int kMaxFactors = 1024;  // in all terms together

  Dim(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)

  // The size of an axis, which is at least 0 and at most kMaxElements.
  static Dim symbol(const std::string& name);
  // An integer read from a tensor, which may be anything.
  static Dim signed_symbol(const std::string& name);

  bool is_constant() const { return terms_ == nullptr; }
  // Only for a constant.
  int64_t value() const { return constant_; }
  // The name, if this is exactly one symbol.
  const std::string* as_symbol() const;

  // What holds for all values of the symbols. The ends of int64 stand for "no bound".
  int64_t lower_bound() const;
  int64_t upper_bound() const;

  // Throws if a symbol has no value.
  int64_t evaluate(const SymbolValues& values) const;
  // Replaces the symbols that have a value.
  Dim substitute(const SymbolValues& values) const;
  void collect_symbols(std::set<std::string>& names) const;

  std::string to_string() const;
  // Grows with the length of that text, and with its depth.
  size_t complexity() const;

  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim floor_div(const Dim& a, const Dim& b);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);

 private:
  struct Atom;
  struct Term;
  struct Range;

  static Dim from_terms(int64_t constant, std::vector<Term> terms);
  static Dim from_atom(Atom atom);
  // The terms, with the constant as one that has no atoms.
  std::vector<Term> all_terms() const;
  Range range() const;
  int depth() const;
  std::optional<Dim> divide_exactly(const Dim& divisor) const;

  int64_t constant_;
  std::shared_ptr<const std::vector<Term>> terms_;  // sorted; null rather than empty
};

// Declared again so that they are found for plain integers too.
Dim floor_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

inline Dim operator-(const Dim& a) { return a * Dim(-1); }
inline Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
// For a positive divisor.
inline Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }

}  // namespace tenon
