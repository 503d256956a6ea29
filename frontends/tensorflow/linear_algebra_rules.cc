// Products of matrices, and their diagonals and bands.
#include <utility>

#include "core/ops/arrays.h"
#include "core/ops/einsum.h"
#include "core/ops/functions.h"
#include "core/ops/indices.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

Value import_matmul(TfNode& node) {
  node.ignore("grad_a");
  node.ignore("grad_b");
  for (const Value x : node.inputs()) expect_rank(x, "a matrix", 2);
  return emit(
      "MatMul", node.inputs(),
      {{"transpose_a", node.flag("transpose_a")}, {"transpose_b", node.flag("transpose_b")}});
}

// The first version does not broadcast, and the third converts its operands.
Value import_batch_matmul(TfNode& node) {
  node.ignore("grad_x");
  node.ignore("grad_y");
  const DType dtype = node.dtype("Tout", node.input(0).dtype());
  const auto operand = [&](size_t index, const char* flag) {
    expect_rank_at_least(node.input(index), 2);
    const Value x =
        node.op() == "BatchMatMulV3" ? cast(node.input(index), dtype) : node.input(index);
    return node.flag(flag) ? conjugate(x) : x;
  };
  const Value a = operand(0, "adj_x");
  const Value b = operand(1, "adj_y");
  if (node.op() == "BatchMatMul")
    expect_shape(b, "a second operand",
                 concatenated(subshape(a.shape(), 0, a.rank() - 2), {b.dim(-2), b.dim(-1)}));
  return emit("MatMul", {a, b},
              {{"transpose_a", node.flag("adj_x")}, {"transpose_b", node.flag("adj_y")}});
}

Value import_cross(TfNode& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  expect_rank_at_least(a, 1);
  const int64_t axis = a.rank() - 1;
  expect_shape(b, "a second operand", a.shape());
  if (!node.graph().assume_equal(a.dim(axis), 3))
    fail(StatusCode::kFailedPrecondition, "expected vectors of 3, got ", to_string(a.shape()));
  const auto from = [&](Value x, int64_t first) {
    return gather(x, iota(x.graph(), 3) - static_cast<double>(3 - first), axis);
  };
  return from(a, 1) * from(b, 2) - from(a, 2) * from(b, 1);
}

// A negative number of diagonals keeps them all.
Value import_band_part(TfNode& node) {
  const Value x = node.input(0);
  expect_rank_at_least(x, 2);
  const auto reach = [&](size_t index, const Dim& size) {
    const Dim given = size_input(node, index, "a number of diagonals");
    if (!node.graph().assume_at_most(given, size))
      invalid(to_string(x.shape()), " has fewer than ", given.to_string(), " diagonals");
    return dim_value(node.graph(), node.graph().assume_at_most(0, given) ? given : size);
  };
  const Value diagonals = diagonal_numbers(x);
  const Value is_kept =
      both(at_most(-reach(1, x.dim(-2)), diagonals), at_most(diagonals, reach(2, x.dim(-1))));
  return select(is_kept, x, zero_like(x));
}

// One diagonal of a matrix: where it begins.
struct Diagonal {
  // The first versions of the ops know only the main one.
  Diagonal(TfNode& node, size_t index) {
    node.ignore("align");  // concerns only several diagonals
    if (std::cmp_greater_equal(index, node.num_inputs())) return;
    const Ints numbers = node.ints(index);
    if (numbers.empty() || numbers.size() > 2 || numbers.front() > numbers.back())
      invalid("[", join(numbers), "] is no range of diagonals");
    if (numbers.front() != numbers.back())
      unimplemented("several diagonals at once are not supported");
    row = max(-Dim(numbers[0]), 0);
    column = max(numbers[0], 0);
  }

  Dim length(Value matrix) const {
    expect_rank_at_least(matrix, 2);
    Dim size = min(matrix.dim(-2) - row, matrix.dim(-1) - column);
    if (row != column && !matrix.graph().assume_at_most(1, size))
      invalid(to_string(matrix.shape()), " has no diagonal ", (column - row).to_string());
    return size;
  }

  Value replaced(Value matrix, Value values) const {
    Graph& graph = matrix.graph();
    const Dim size = length(matrix);
    expect_shape(values, "diagonals",
                 concatenated(subshape(matrix.shape(), 0, matrix.rank() - 2), {size}));
    Shape low(values.rank(), 0);
    Shape high(values.rank(), 0);
    low.back() = column;
    high.back() = matrix.dim(-1) - column - size;
    const Value by_column = expanded(pad(values, zero_like(values), low, high), values.rank() - 1);
    return select(equal(diagonal_numbers(matrix), dim_value(graph, column - row)), by_column,
                  matrix);
  }

  Value read(Value matrix) const {
    Graph& graph = matrix.graph();
    const Dim size = length(matrix);
    const Dim& width = matrix.dim(-1);
    const Value places =
        iota(graph, size) * dim_value(graph, width + 1) + dim_value(graph, row * width + column);
    const int64_t axis = matrix.rank() - 2;
    return gather(
        reshape(matrix, concatenated(subshape(matrix.shape(), 0, axis), {matrix.dim(-2) * width})),
        places, axis);
  }

  Dim row;
  Dim column;
};

// A size of -1 is the least that holds the diagonal; if both are, the matrix is square.
Value import_matrix_diag(TfNode& node) {
  const Value values = node.input(0);
  expect_rank_at_least(values, 1);
  const Diagonal diagonal(node, 1);
  const bool is_plain = node.num_inputs() == 1;
  Dim rows = is_plain ? -1 : node.scalar(2);
  Dim columns = is_plain ? -1 : node.scalar(3);
  if (rows == -1 && columns == -1) rows = columns = values.dim(-1) + diagonal.row + diagonal.column;
  if (rows == -1) rows = values.dim(-1) + diagonal.row;
  if (columns == -1) columns = values.dim(-1) + diagonal.column;
  const Value fill = is_plain ? zero_like(values) : reshape(node.input(4), {});
  const Shape batch = subshape(values.shape(), 0, values.rank() - 1);
  return diagonal.replaced(broadcast(fill, concatenated(batch, {rows, columns})), values);
}

Value import_matrix_diag_part(TfNode& node) {
  if (node.num_inputs() > 2) node.input(2);  // one diagonal needs no padding
  return Diagonal(node, 1).read(node.input(0));
}

Value import_matrix_set_diag(TfNode& node) {
  return Diagonal(node, 2).replaced(node.input(0), node.input(1));
}

Value import_diag(TfNode& node) {
  const Value x = node.input(0);
  expect_rank_at_least(x, 1);
  const Dim size = product(x.shape());
  return reshape(Diagonal(node, 1).replaced(broadcast(zero_like(x), {size, size}), flat(x)),
                 concatenated(x.shape(), x.shape()));
}

Value import_diag_part(TfNode& node) {
  const Value x = node.input(0);
  const Shape half = subshape(x.shape(), 0, x.rank() / 2);
  expect_shape(x, "an operand", concatenated(half, half));
  return reshape(Diagonal(node, 1).read(reshape(x, {product(half), product(half)})), half);
}

}  // namespace

RuleTable linear_algebra_rules() {
  RuleTable rules = {
      {"MatMul", import_matmul},
      {"Einsum", [](TfNode& n) { return einsum(n.required<std::string>("equation"), n.inputs()); }},
      {"Cross", import_cross},
      {"MatrixBandPart", import_band_part},
      {"Diag", import_diag},
      {"DiagPart", import_diag_part},
  };
  for (const char* version : {"", "V2", "V3"}) {
    rules.emplace(cat("BatchMatMul", version), import_batch_matmul);
    rules.emplace(cat("MatrixDiag", version), import_matrix_diag);
    rules.emplace(cat("MatrixDiagPart", version), import_matrix_diag_part);
    rules.emplace(cat("MatrixSetDiag", version), import_matrix_set_diag);
  }
  return rules;
}

}  // namespace tenon::tensorflow
