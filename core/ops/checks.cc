#include "core/ops/checks.h"

#include <algorithm>
#include <set>

#include "core/error.h"

namespace tenon {
namespace {

void expect_domain(DType dtype, Domain domain) {
  const bool number = is_floating(dtype) || is_integer(dtype) || is_quantized(dtype);
  const auto expect = [&](bool holds, const char* wanted) {
    if (!holds) invalid("expected ", wanted, ", got ", name(dtype));
  };
  switch (domain) {
    case Domain::kAny:
      return;
    case Domain::kValues:
      return expect(dtype != DType::resource && dtype != DType::variant,
                    "numbers, bool or strings");

    case Domain::kAlgebraic:
      return expect(number || is_complex(dtype), "numbers");
    case Domain::kAnalytic:
      return expect(is_floating(dtype) || is_complex(dtype), "a floating-point type");
    case Domain::kNumbers:
      return expect(number, is_complex(dtype) ? "real numbers" : "numbers");
    case Domain::kFloats:
      return expect(is_floating(dtype), "a floating-point type");
    case Domain::kIntegers:
      return expect(is_integer(dtype), "integers");
    case Domain::kBits:
      return expect(is_integer(dtype) || dtype == DType::bool_, "integers or bool");
    case Domain::kOrdered:
      return expect(number || dtype == DType::bool_, "real numbers or bool");
  }
}

// Of two dimensions that are assumed equal, the one to carry on with.
const Dim& simpler(const Dim& a, const Dim& b) {
  if (a.is_constant() || a == b) return a;
  if (b.is_constant()) return b;
  return b.to_string().size() < a.to_string().size() ? b : a;
}

}  // namespace

DType expect_dtype(const Values& values, Domain domain) {
  const DType dtype = values.at(0).dtype();
  for (const Value value : values) {
    if (value && value.dtype() != dtype) {
      invalid("expected operands of one type, got ", name(dtype), " and ", name(value.dtype()));
    }
  }
  expect_domain(dtype, domain);
  return dtype;
}

void expect_rank_at_least(Value value, int64_t rank) {
  if (value.rank() < rank)
    invalid("expected rank ", rank, " or more, got ", to_string(value.type()));
}

void expect_axis(int64_t axis, int64_t rank) {
  if (axis < 0 || axis >= rank) invalid("axis ", axis, " is out of range for rank ", rank);
}

void expect_axes(const Ints& axes, int64_t rank) {
  for (const int64_t axis : axes) expect_axis(axis, rank);
  if (std::ranges::adjacent_find(axes, std::greater_equal{}) != axes.end()) {
    invalid("the axes [", join(axes), "] must ascend without repeats");
  }
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) invalid("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(Ints axes, int64_t rank) {
  std::set<int64_t> seen;
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    if (!seen.insert(axis).second) invalid("axis ", axis, " is named twice");
  }
  return axes;
}

void expect_length(std::string_view attr, int64_t length, int64_t expected) {
  if (length != expected) invalid("expected ", expected, " values in '", attr, "', got ", length);
}

void expect_non_negative(Graph& graph, std::string_view what, const Shape& dims) {
  for (const Dim& dim : dims) {
    if (!graph.assume_at_most(0, dim)) invalid(what, " ", to_string(dims), " must not be negative");
  }
}

void expect_reduction_kind(std::string_view kind) {
  if (kind != "sum" && kind != "prod" && kind != "min" && kind != "max") {
    invalid("expected the kind sum, prod, min or max, got '", kind, "'");
  }
}

void expect_shape(Value value, std::string_view what, const Shape& expected) {
  const auto equal = [&](const Dim& a, const Dim& b) { return value.graph().assume_equal(a, b); };
  if (!std::ranges::equal(value.shape(), expected, equal)) {
    invalid("expected ", what, " of shape ", to_string(expected), ", got ",
            to_string(value.shape()));
  }
}

Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b) {
  Shape result = with_rank(a, std::ssize(b));
  const Shape other = with_rank(b, std::ssize(a));
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (other[axis] == 1) continue;
    if (result[axis] == 1) {
      result[axis] = other[axis];
    } else if (graph.assume_equal(result[axis], other[axis])) {
      result[axis] = simpler(result[axis], other[axis]);
    } else {
      // They differ, but a symbolic one may yet be 1.
      for (const Dim& dim : {result[axis], other[axis]}) {
        if (dim.lower_bound() <= 1) graph.prefer_fixed({dim});
      }
      invalid("cannot broadcast ", to_string(a), " with ", to_string(b));
    }
  }
  return result;
}

Shape broadcast_inputs(const Node& node) {
  Shape shape;
  for (const Value input : node.inputs) shape = broadcast_shapes(*node.graph, shape, input.shape());
  return shape;
}

}  // namespace tenon
