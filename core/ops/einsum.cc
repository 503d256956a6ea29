#include "core/ops/einsum.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// As in NumPy. Choosing the order of the products takes the fourth power of their number.
constexpr size_t kMaxOperands = 64;

// One character for each axis. Those of an ellipsis count down to 1, so they sort before letters.
using Labels = std::string;

struct Term {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels within(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

Labels ellipsis_labels(int64_t rank) {
  Labels labels;
  for (int64_t label = rank; label > 0; --label) labels += static_cast<char>(label);
  return labels;
}

Labels parse_labels(std::string text, int64_t ellipsis_rank) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, absl::ascii_isalpha))
    invalid("a term may hold only letters and one '...'");
  return dots == std::string::npos ? text : text.insert(dots, ellipsis_labels(ellipsis_rank));
}

Ints axes_of(const Term& term, const Labels& labels) {
  Ints axes;
  for (const char label : labels) axes.push_back(static_cast<int64_t>(term.labels.find(label)));
  return axes;
}

// The term's axes in the order of `labels`, which has them all, and size 1 for those that it lacks.
Value arranged(const Term& term, const Labels& labels) {
  Shape shape;
  for (const int64_t axis : axes_of(term, labels))
    shape.push_back(axis < 0 ? 1 : term.value.dim(axis));
  return reshape(transpose(term.value, axes_of(term, within(labels, term.labels))), shape);
}

// The same term with no label twice.
Term diagonal(Term term) {
  for (const char label : Labels(term.labels)) {
    while (term.labels.find(label) != term.labels.rfind(label)) {
      const Ints pair = {static_cast<int64_t>(term.labels.find(label)),
                         static_cast<int64_t>(term.labels.rfind(label))};
      Graph& graph = term.value.graph();
      const Dim size = term.value.dim(pair[0]);
      if (!graph.assume_equal(size, term.value.dim(pair[1])))
        invalid("the axes of a diagonal differ in ", to_string(term.value.shape()));
      Ints perm = axis_range(0, term.value.rank());
      std::erase_if(perm, [&](int64_t axis) { return axis == pair[0] || axis == pair[1]; });
      perm.insert(perm.end(), pair.begin(), pair.end());
      const Value squares =
          reshape(transpose(term.value, perm),
                  concatenated(without_axes(term.value.shape(), pair), {size * size}));
      term.value =
          gather(squares, iota(graph, size) * dim_value(graph, size + 1), squares.rank() - 1);
      term.labels.erase(pair[1], 1).erase(pair[0], 1).push_back(label);
    }
  }
  return term;
}

// Without its axes of size 1, it stretches along those labels as a term does that lacks them.
Term squeezed(const Term& term) {
  Shape shape;
  Labels labels;
  for (int64_t axis = 0; axis < term.value.rank(); ++axis) {
    if (term.value.dim(axis) == 1) continue;
    shape.push_back(term.value.dim(axis));
    labels += term.labels[axis];
  }
  return {reshape(term.value, shape), labels};
}

Term summed(const Term& term, const Labels& kept) {
  const Ints axes = axes_of(term, without(term.labels, kept));
  if (axes.empty()) return term;
  return {reshape(reduce(term.value, "sum", axes), without_axes(term.value.shape(), axes)),
          within(term.labels, kept)};
}

class Contraction {
 public:
  Contraction(std::string equation, const Values& operands) {
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const std::vector<std::string> texts = absl::StrSplit(equation.substr(0, arrow), ',');
    if (texts.size() != operands.size())
      invalid("there are ", texts.size(), " terms and ", operands.size(), " operands");
    Labels all;
    int64_t ellipsis_rank = 0;
    for (size_t i = 0; i < texts.size(); ++i) {
      const int64_t spare = operands[i].rank() - std::ssize(parse_labels(texts[i], 0));
      const Labels labels = parse_labels(texts[i], spare);
      if (std::ssize(labels) != operands[i].rank())
        invalid("'", texts[i], "' does not fit ", to_string(operands[i].shape()));
      ellipsis_rank = std::max(ellipsis_rank, spare);
      all += labels;
      add_term(diagonal({operands[i], labels}));
    }
    result_ = arrow != std::string::npos ? parse_labels(equation.substr(arrow + 2), ellipsis_rank)
                                         : ellipsis_labels(ellipsis_rank) + lone_letters(all);
    for (const char label : result_) {
      if (!has(all, label) || std::ranges::count(result_, label) > 1)
        invalid("each label of the result must come from an operand, and only once");
    }
  }

  Value evaluate() {
    for (size_t i = 0; i < terms_.size(); ++i) terms_[i] = summed(terms_[i], needed_without(i, i));
    while (terms_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      terms_[i] = multiplied(terms_[i], terms_[j], needed_without(i, j));
      terms_.erase(terms_.begin() + static_cast<int64_t>(j));
    }
    return arranged(terms_[0], result_);
  }

 private:
  static Labels lone_letters(const Labels& all) {
    Labels lone = all;
    std::erase_if(lone, [&](char label) {
      return !absl::ascii_isalpha(label) || std::ranges::count(all, label) > 1;
    });
    std::ranges::sort(lone);
    return lone;
  }

  void add_term(const Term& given) {
    const Term& term = terms_.emplace_back(squeezed(given));
    for (int64_t axis = 0; axis < term.value.rank(); ++axis) {
      Dim& size = sizes_.try_emplace(term.labels[axis], 1).first->second;
      size = broadcast_shapes(term.value.graph(), {size}, {term.value.dim(axis)})[0];
    }
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  // The labels that the result and the terms other than these two have.
  Labels needed_without(size_t i, size_t j) const {
    Labels labels = result_;
    for (size_t other = 0; other < terms_.size(); ++other) {
      if (other != i && other != j) labels += terms_[other].labels;
    }
    return labels;
  }

  // The two terms whose product is smallest, if each symbolic size is a middling one.
  std::pair<size_t, size_t> cheapest_pair() const {
    constexpr double kGuess = 64;
    std::multimap<double, std::pair<size_t, size_t>> pairs;
    for (size_t j = 1; j < terms_.size(); ++j) {
      for (size_t i = 0; i < j; ++i) {
        const Labels both = terms_[i].labels + without(terms_[j].labels, terms_[i].labels);
        double size = 1;
        for (const Dim& dim : shape_of(within(both, needed_without(i, j))))
          size *= dim.is_constant() ? static_cast<double>(dim.value()) : kGuess;
        pairs.emplace(size, std::pair(i, j));
      }
    }
    return pairs.begin()->second;
  }

  // The term as [batch..., first, second], or with true as [batch..., second, first] if that is
  // nearer to how it is stored.
  std::pair<Value, bool> as_matrices(const Term& term, const Labels& batch, Labels first,
                                     Labels second) const {
    const bool transposed = !first.empty() && term.labels.back() == first.back();
    if (transposed) std::swap(first, second);
    const Shape shape =
        concatenated(shape_of(batch), {product(shape_of(first)), product(shape_of(second))});
    return {reshape(arranged(term, batch + first + second), shape), transposed};
  }

  Term multiplied(const Term& a, const Term& b, const Labels& kept) const {
    const Labels shared = within(a.labels, b.labels);
    const Labels inner = without(shared, kept);
    const Labels batch = within(shared, kept);
    const Labels rows = without(a.labels, shared);
    const Labels columns = without(b.labels, shared);
    const Labels labels = batch + rows + columns;
    if (inner.empty()) return {arranged(a, labels) * arranged(b, labels), labels};
    const auto [left, transpose_a] = as_matrices(a, batch, rows, inner);
    const auto [right, transpose_b] = as_matrices(b, batch, inner, columns);
    const Value matrices =
        emit("MatMul", {left, right}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
    return {reshape(matrices, shape_of(labels)), labels};
  }

  std::vector<Term> terms_;
  Labels result_;
  std::map<char, Dim> sizes_;
};

}  // namespace

Value einsum(std::string_view equation, const Values& operands) {
  if (operands.empty()) invalid("expected at least one operand");
  if (operands.size() > kMaxOperands)
    unimplemented(operands.size(), " operands are over the limit of ", kMaxOperands);
  expect_dtype(operands, Domain::kAlgebraic);
  return with_context([&] { return cat("the equation '", equation, "'"); },
                      [&] { return Contraction(std::string(equation), operands).evaluate(); });
}

}  // namespace tenon
