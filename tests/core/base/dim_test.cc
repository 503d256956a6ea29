#include "core/graph/dim.h"

#include <rapidcheck.h>

#include <cmath>

#include "core/error.h"
#include "tests/support/tensors.h"

namespace tenon::test {
namespace {

const Dim n = Dim::symbol("n");
const Dim m = Dim::symbol("m");

TEST(Dim, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ(n + 3 - n, 3);
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_EQ((2 * n * m - n + 1).to_string(), "2*m*n - n + 1");
}

TEST(Dim, DividesExactlyWhereItCan) {
  EXPECT_EQ(floor_div(n * m * 384, n * 32), m * 12);
  EXPECT_EQ(floor_div((n + m) * (n + 2), n + m), n + 2);
  EXPECT_EQ(floor_div(2 * n + 3, 2), n + 1);
  EXPECT_EQ(floor_div(n + 5, 2).to_string(), "div(n + 1, 2) + 2");
  EXPECT_EQ(floor_div(-7, 2), -4);
}

TEST(Dim, KnowsThatSizesAreNotNegative) {
  EXPECT_EQ(max(n, 0), n);
  EXPECT_EQ(min(n, n + m), n);
  EXPECT_EQ(min(n, INT64_MAX), n);
  EXPECT_EQ(min(n, 512).upper_bound(), 512);
  EXPECT_NE(max(Dim::signed_symbol("s"), 0), Dim::signed_symbol("s"));
}

TEST(Dim, ReportsWhatItCannotCompute) {
  EXPECT_TRUE(is_invalid([] { (void)(Dim(INT64_MAX) + 1); }, "overflows"));
  EXPECT_TRUE(is_invalid([] { (n * n).evaluate({{"n", int64_t{1} << 40}}); }, "overflows"));
  EXPECT_TRUE(is_invalid(
      [] {
        floor_div(n, m).evaluate({{"n", 1}, {"m", 0}});
      },
      "divided by zero"));
  EXPECT_TRUE(is_invalid([] { n.evaluate({}); }, "n is not defined"));
}

TEST(Dim, RefusesExpressionsThatExplode) {
  const auto outcome = [](Dim (*grow)(const Dim&)) {
    return catching([&] {
      Dim dim = n;
      for (int i = 0; i < 64; ++i) dim = grow(dim);
    });
  };
  EXPECT_EQ(outcome([](const Dim& x) { return x * x; }).code(), StatusCode::kResourceExhausted);
  EXPECT_EQ(outcome([](const Dim& x) { return floor_div(x + m, x + 3); }).code(),
            StatusCode::kResourceExhausted);
}

TEST(Dim, RefusesExpressionsThatAreTooDeepOrTooWide) {
  Dim deep = n;
  for (int i = 0; i < Dim::kMaxDepth; ++i) deep = floor_div(deep, m);
  EXPECT_EQ(deep.evaluate({{"n", 7}, {"m", 1}}), 7);
  EXPECT_TRUE(is_error(catching([&] { floor_div(deep, m); }), StatusCode::kResourceExhausted,
                       "nested more than 128 deep"));
  Dim wide = 0;
  for (int i = 0; i < Dim::kMaxFactors; ++i) wide = wide + Dim::symbol(cat("n", i));
  EXPECT_TRUE(is_error(catching([&] { (void)(wide + m); }), StatusCode::kResourceExhausted,
                       "over 1024 factors"));
}

// A random expression, and its value worked out with plain integers.
std::pair<Dim, int64_t> expression(const SymbolValues& values, int depth) {
  const auto pick = [](int low, int high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high));
  };
  const int kind = pick(0, depth == 0 ? 4 : 10);
  if (kind == 0) return {n, values.at("n")};
  if (kind == 1) return {m, values.at("m")};
  if (kind == 2) return {Dim::signed_symbol("s"), values.at("s")};
  if (kind == 3) {
    const int constant = pick(-6, 7);
    return {constant, constant};
  }
  const auto [a, x] = expression(values, depth - 1);
  const auto [b, y] = expression(values, depth - 1);
  if (kind == 4) return {a - b, x - y};
  if (kind == 5) return {a * b, x * y};
  if (kind == 6) return {min(a, b), std::min(x, y)};
  if (kind == 7) return {max(a, b), std::max(x, y)};
  if (kind == 8 || y == 0) return {a + b, x + y};
  return {floor_div(a, b),
          static_cast<int64_t>(std::floor(static_cast<double>(x) / static_cast<double>(y)))};
}

TEST(Dim, SimplifyingNeverChangesAValue) {
  EXPECT_TRUE(rc::check([](uint8_t a, uint8_t b, int8_t c) {
    const SymbolValues values = {{"n", a % 9}, {"m", b % 9}, {"s", c % 9}};
    for (int i = 0; i < 20; ++i) {
      const auto [dim, value] = expression(values, 3);
      RC_ASSERT(dim.evaluate(values) == value);
      RC_ASSERT(dim.substitute({{"n", values.at("n")}}).evaluate(values) == value);
      RC_ASSERT(dim.lower_bound() <= value);
      RC_ASSERT(dim.upper_bound() >= value);
    }
  }));
}

}  // namespace
}  // namespace tenon::test
