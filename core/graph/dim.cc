#include "core/graph/dim.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/error.h"
#include "core/graph/quote.h"
#include "tenon/tensor.h"

namespace tenon {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

// In characters. A few nodes that square a sum, or name an operand twice, can ask for any length.
constexpr size_t kMaxLength = size_t{1} << 22;
// In `complexity`, so that a graph fixes a dimension well before it is too deep or too wide.
constexpr size_t kCostOfLevel = 32;

[[noreturn]] void too_complex(const std::string& how) {
  fail(StatusCode::kResourceExhausted, "the expression for a dimension ", how);
}

void expect_short(size_t length) {
  if (length > kMaxLength) too_complex("is too long");
}

[[noreturn]] void overflow() { invalid("a dimension overflows 64 bits"); }

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

int64_t checked_floor_div(int64_t a, int64_t b) {
  if (b == 0) invalid("a dimension is divided by zero");
  if (b == -1) return checked_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

bool is_unbounded(int64_t bound) { return bound == kLowest || bound == kHighest; }

int64_t bound_mul(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (is_unbounded(a) || is_unbounded(b) || __builtin_mul_overflow(a, b, &product)) {
    return (a < 0) == (b < 0) ? kHighest : kLowest;
  }
  return product;
}

// `unbounded` is the end of int64 on the side of this bound.
int64_t bound_add(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum = 0;
  return a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

}  // namespace

struct Dim::Range {
  int64_t low = kLowest;
  int64_t high = kHighest;

  Range operator*(const Range& other) const {
    const auto [least, most] =
        std::minmax({bound_mul(low, other.low), bound_mul(low, other.high),
                     bound_mul(high, other.low), bound_mul(high, other.high)});
    return {least, most};
  }
};

struct Dim::Atom {
  enum Kind { kSymbol, kFloorDiv, kMin, kMax };

  Kind kind;
  std::string text;  // canonical, so it also serves as the identity and the order
  Range range;
  std::string symbol;
  Dim a;
  Dim b;
  int depth = 0;
};

struct Dim::Term {
  using Factor = std::shared_ptr<const Atom>;

  static bool before(const Factor& a, const Factor& b) { return a->text < b->text; }
  bool operator<(const Term& other) const {
    return std::ranges::lexicographical_compare(atoms, other.atoms, before);
  }
  bool has_atoms_of(const Term& other) const { return !(*this < other) && !(other < *this); }

  int64_t coefficient;
  std::vector<Factor> atoms;  // sorted
};

Dim Dim::from_terms(int64_t constant, std::vector<Term> terms) {
  std::sort(terms.begin(), terms.end());
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.atoms.empty()) {
      constant = checked_add(constant, term.coefficient);
    } else if (!merged.empty() && merged.back().has_atoms_of(term)) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  size_t factors = 0;
  for (const Term& term : merged) factors += term.atoms.size();
  if (factors > kMaxFactors) too_complex(cat("has over ", kMaxFactors, " factors"));
  Dim result(constant);
  if (!merged.empty()) result.terms_ = std::make_shared<std::vector<Term>>(std::move(merged));
  return result;
}

Dim Dim::from_atom(Atom atom) {
  expect_short(atom.text.size());
  if (atom.kind != Atom::kSymbol) atom.depth = 1 + std::max(atom.a.depth(), atom.b.depth());
  if (atom.depth > kMaxDepth) too_complex(cat("is nested more than ", kMaxDepth, " deep"));
  return from_terms(0, {{1, {std::make_shared<Atom>(std::move(atom))}}});
}

Dim Dim::symbol(const std::string& name) {
  return from_atom({Atom::kSymbol, quote_name(name), {0, kMaxElements}, name});
}

Dim Dim::signed_symbol(const std::string& name) {
  return from_atom({Atom::kSymbol, "$" + quote_name(name), {}, name});
}

const std::string* Dim::as_symbol() const {
  if (is_constant() || constant_ != 0 || terms_->size() != 1) return nullptr;
  const Term& term = terms_->front();
  if (term.coefficient != 1 || term.atoms.size() != 1) return nullptr;
  return term.atoms[0]->kind == Atom::kSymbol ? &term.atoms[0]->symbol : nullptr;
}

std::vector<Dim::Term> Dim::all_terms() const {
  std::vector<Term> terms;
  if (terms_) terms = *terms_;
  if (constant_ != 0) terms.push_back({constant_, {}});
  return terms;
}

Dim::Range Dim::range() const {
  Range sum{constant_, constant_};
  if (is_constant()) return sum;
  for (const Term& term : *terms_) {
    Range product{term.coefficient, term.coefficient};
    for (const auto& atom : term.atoms) product = product * atom->range;
    sum = {bound_add(sum.low, product.low, kLowest), bound_add(sum.high, product.high, kHighest)};
  }
  return sum;
}

int Dim::depth() const {
  int deepest = 0;
  if (is_constant()) return deepest;
  for (const Term& term : *terms_) {
    for (const auto& atom : term.atoms) deepest = std::max(deepest, atom->depth);
  }
  return deepest;
}

int64_t Dim::lower_bound() const { return range().low; }
int64_t Dim::upper_bound() const { return range().high; }

int64_t Dim::evaluate(const SymbolValues& values) const {
  if (is_constant()) return constant_;
  const auto evaluate_atom = [&](const Atom& atom) {
    if (atom.kind == Atom::kSymbol) {
      const auto found = values.find(atom.symbol);
      if (found == values.end()) invalid("the dimension ", atom.text, " is not defined");
      return found->second;
    }
    const int64_t a = atom.a.evaluate(values);
    const int64_t b = atom.b.evaluate(values);
    if (atom.kind == Atom::kFloorDiv) return checked_floor_div(a, b);
    return atom.kind == Atom::kMin ? std::min(a, b) : std::max(a, b);
  };
  int64_t sum = constant_;
  for (const Term& term : *terms_) {
    int64_t product = term.coefficient;
    for (const auto& atom : term.atoms) product = checked_mul(product, evaluate_atom(*atom));
    sum = checked_add(sum, product);
  }
  return sum;
}

Dim Dim::substitute(const SymbolValues& values) const {
  if (is_constant() || values.empty()) return *this;
  const auto substitute_atom = [&](const Atom& atom) -> Dim {
    if (atom.kind == Atom::kSymbol) {
      const auto found = values.find(atom.symbol);
      return found == values.end() ? from_atom(atom) : found->second;
    }
    const Dim a = atom.a.substitute(values);
    const Dim b = atom.b.substitute(values);
    if (atom.kind == Atom::kFloorDiv) return floor_div(a, b);
    return atom.kind == Atom::kMin ? min(a, b) : max(a, b);
  };
  Dim sum = constant_;
  for (const Term& term : *terms_) {
    Dim product = term.coefficient;
    for (const auto& atom : term.atoms) product = product * substitute_atom(*atom);
    sum = sum + product;
  }
  return sum;
}

void Dim::collect_symbols(std::set<std::string>& names) const {
  if (is_constant()) return;
  for (const Term& term : *terms_) {
    for (const auto& atom : term.atoms) {
      if (atom->kind == Atom::kSymbol) names.insert(atom->symbol);
      atom->a.collect_symbols(names);
      atom->b.collect_symbols(names);
    }
  }
}

std::string Dim::to_string() const {
  if (is_constant()) return cat(constant_);
  std::string text;
  for (const Term& term : all_terms()) {
    const bool negative = term.coefficient < 0;
    std::string factors = cat(term.coefficient).substr(negative ? 1 : 0);
    if (factors == "1" && !term.atoms.empty()) factors.clear();
    for (const auto& atom : term.atoms) factors += (factors.empty() ? "" : "*") + atom->text;
    if (!text.empty()) text += negative ? " - " : " + ";
    if (text.empty() && negative) text = "-";
    text += factors;
  }
  return text;
}

size_t Dim::complexity() const {
  size_t length = 0;
  if (is_constant()) return length;
  for (const Term& term : *terms_) {
    for (const auto& atom : term.atoms)
      length += atom->text.size() + kCostOfLevel * (atom->depth + 1);
  }
  return length;
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.constant_ != b.constant_) return false;
  if (a.terms_ == b.terms_) return true;
  if (a.is_constant() || b.is_constant()) return false;
  return std::ranges::equal(*a.terms_, *b.terms_, [](const Dim::Term& x, const Dim::Term& y) {
    return x.coefficient == y.coefficient && x.has_atoms_of(y);
  });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() || b.is_constant()) {
    Dim sum = a.is_constant() ? b : a;
    sum.constant_ = checked_add(a.constant_, b.constant_);
    return sum;
  }
  std::vector<Dim::Term> terms = *a.terms_;
  terms.insert(terms.end(), b.terms_->begin(), b.terms_->end());
  return Dim::from_terms(checked_add(a.constant_, b.constant_), std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_mul(a.constant_, b.constant_);
  if (a == 1) return b;
  if (b == 1) return a;
  const std::vector<Dim::Term> left = a.all_terms();
  const std::vector<Dim::Term> right = b.all_terms();
  expect_short(a.complexity() * right.size() + b.complexity() * left.size());
  std::vector<Dim::Term> terms;
  for (const Dim::Term& x : left) {
    for (const Dim::Term& y : right) {
      Dim::Term& product = terms.emplace_back();
      product.coefficient = checked_mul(x.coefficient, y.coefficient);
      std::merge(x.atoms.begin(), x.atoms.end(), y.atoms.begin(), y.atoms.end(),
                 std::back_inserter(product.atoms), Dim::Term::before);
    }
  }
  return Dim::from_terms(0, std::move(terms));
}

// Long division. Each round cancels the greatest term, by degree and then by the order of atoms.
std::optional<Dim> Dim::divide_exactly(const Dim& divisor) const {
  const auto leading = [](const Dim& dim) {
    return std::ranges::max(dim.all_terms(), [](const Term& x, const Term& y) {
      return x.atoms.size() != y.atoms.size() ? x.atoms.size() < y.atoms.size() : y < x;
    });
  };
  const Term lead = leading(divisor);
  Dim quotient = 0;
  for (Dim rest = *this; rest != 0;) {
    const Term top = leading(rest);
    Term step{checked_floor_div(top.coefficient, lead.coefficient), {}};
    std::set_difference(top.atoms.begin(), top.atoms.end(), lead.atoms.begin(), lead.atoms.end(),
                        std::back_inserter(step.atoms), Term::before);
    if (checked_mul(step.coefficient, lead.coefficient) != top.coefficient ||
        step.atoms.size() + lead.atoms.size() != top.atoms.size()) {
      return std::nullopt;
    }
    const Dim part = from_terms(0, {step});
    quotient = quotient + part;
    rest = rest - part * divisor;
  }
  return quotient;
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0 || (a.is_constant() && b.is_constant())) {
    return checked_floor_div(a.constant_, b.constant_);
  }
  if (std::optional<Dim> quotient = a.divide_exactly(b)) return *quotient;

  // floor((c*q + r) / c) = q + floor(r / c)
  Dim whole = 0;
  Dim rest = a;
  Dim::Range range;
  if (b.is_constant() && b.constant_ > 0) {
    std::vector<Dim::Term> multiples;
    for (const Dim::Term& term : *a.terms_) {
      if (term.coefficient % b.constant_ == 0) {
        multiples.push_back({term.coefficient / b.constant_, term.atoms});
      }
    }
    whole = Dim::from_terms(checked_floor_div(a.constant_, b.constant_), std::move(multiples));
    rest = a - whole * b;
    range = rest.range();
    if (range.low != kLowest) range.low = checked_floor_div(range.low, b.constant_);
    if (range.high != kHighest) range.high = checked_floor_div(range.high, b.constant_);
    if (range.low == range.high) return whole + range.low;
  } else if (a.lower_bound() >= 0 && b.lower_bound() >= 0) {
    range = {0, a.upper_bound()};
  }
  const std::string text = cat("div(", rest.to_string(), ", ", b.to_string(), ")");
  return whole + Dim::from_atom({Dim::Atom::kFloorDiv, text, range, "", rest, b});
}

namespace {

bool is_at_most(const Dim& a, const Dim& b) {
  if (a.upper_bound() <= b.lower_bound()) return true;
  return !a.is_constant() && !b.is_constant() && (b - a).lower_bound() >= 0;
}

std::string commutative_call(const char* function, const Dim& a, const Dim& b) {
  const std::string x = a.to_string();
  const std::string y = b.to_string();
  return cat(function, "(", std::max(x, y), ", ", std::min(x, y), ")");
}

}  // namespace

Dim min(const Dim& a, const Dim& b) {
  if (is_at_most(a, b)) return a;
  if (is_at_most(b, a)) return b;
  const Dim::Range range{std::min(a.lower_bound(), b.lower_bound()),
                         std::min(a.upper_bound(), b.upper_bound())};
  return Dim::from_atom({Dim::Atom::kMin, commutative_call("min", a, b), range, "", a, b});
}

Dim max(const Dim& a, const Dim& b) {
  if (is_at_most(a, b)) return b;
  if (is_at_most(b, a)) return a;
  const Dim::Range range{std::max(a.lower_bound(), b.lower_bound()),
                         std::max(a.upper_bound(), b.upper_bound())};
  return Dim::from_atom({Dim::Atom::kMax, commutative_call("max", a, b), range, "", a, b});
}

}  // namespace tenon
