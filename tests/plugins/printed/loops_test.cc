// The printed loops against REFERENCE: rows, windows, gathers, faults and arguments.
#include <gmock/gmock.h>

#include <clocale>
#include <filesystem>
#include <locale>

#include "tenon/function.h"
#include "tests/plugins/printed/fixture.h"
#include "tests/support/random_functions.h"

namespace tenon::test {
namespace {

using PrintedLoops = Printed;

TEST_F(PrintedLoops, RandomGraphsMatchTheReferenceExactly) {
  const char* const many = std::getenv("TENON_RANDOM_GRAPHS");
  const int count = many != nullptr ? std::stoi(many) : 25;
  for (int seed = 0; seed < count; ++seed) {
    const std::vector<Tensor> arguments = Generator(seed).arguments();
    const auto run_on = [&](const char* name, std::optional<bool> jit_compile) {
      const DeviceScope scope = unwrap(device(name));
      const auto body = [&](std::span<const Tensor> x) { return Generator(seed).body(x); };
      return Function(body, jit_compile).run(arguments);
    };
    const auto expected = run_on("REFERENCE", false);
    // Insisting on the compiler also forbids fallback.
    const auto actual = run_on(TENON_PRINTING_DEVICE,
                               test::is_built_with_xla() ? std::optional(true) : std::nullopt);
    ASSERT_EQ(actual.status().code(), expected.status().code())
        << "seed " << seed << ": " << actual.status() << " for " << expected.status();
    for (size_t i = 0; expected.ok() && i < expected->size(); ++i)
      ASSERT_TRUE(is_close(actual->at(i), expected->at(i))) << "seed " << seed << ", output " << i;
  }
}

// From no element to more than a whole group's lanes take in one turn.
const Ints kLengths = {0, 1, 3, 129, 700, 5000, 70001};

TEST_F(PrintedLoops, EveryReductionOfRowsOfAnyLength) {
  check(R"(input %x: int64[37, n]
           %s = Reduce(%x) {kind = "sum", axes = [1]}
           %o = Or(%x, int64[]{1})
           %p = Reduce(%o) {kind = "prod", axes = [1]}
           %b = Cast(%x) {to = int8}
           %l = Reduce(%b) {kind = "min", axes = [1]}
           %u = Cast(%x) {to = uint16}
           %h = Reduce(%u) {kind = "max", axes = [1]}
           %f = Cast(%x) {to = float64}
           %m = Reduce(%f) {kind = "min", axes = [1]}
           %t = Cast(%x) {to = bool}
           %a = Reduce(%t) {kind = "min", axes = [1]}
           return %s, %p, %l, %h, %m, %a)",
        kLengths);
}

TEST_F(PrintedLoops, ReductionsThatFeedEachOtherAreOneKernel) {
  const std::string text = R"(input %x: float32[5, n]
                              %e = Softmax(%x) {axis = 1}
                              %m = Reduce(%e) {kind = "max", axes = [1]}
                              return %e, %m)";
  check(text, kLengths, 1e-5);
  if (is_built_with_xla()) {
    EXPECT_EQ(ops_of(on_device(text)), "upload Fusion download download");
  }
}

// Lengths on both sides of what a team holds in registers, with rows that are aligned and not.
TEST_F(PrintedLoops, RowsThatFitRegistersAndThoseThatDoNot) {
  check(R"(input %x: int32[7, n] input %w: int32[n] input %r: int32[7, 1]
           %p = Pad(%x, int32[]{1}) {low = [0, 0], high = [0, 1]}
           %u = Slice(%p) {starts = [0, 0], sizes = [7, n], steps = [1, 1]}
           %s = Reduce(%u) {kind = "sum", axes = [1]}
           %d = Sub(%x, %r)
           %m = Reduce(%d) {kind = "max", axes = [1]}
           %e = Sub(%d, %m)
           %t = Reduce(%e) {kind = "sum", axes = [1]}
           %f = Mul(%e, %t)
           %y = Add(%f, %w)
           return %s, %m, %y)",
        {4, 12, 16, 20, 516, 1024, 4092, 4096, 4100});
}

TEST_F(PrintedLoops, RowsOfSeveralAxesAndManyRows) {
  check(R"(input %x: int32[3, n, 5] %y = Reduce(%x) {kind = "sum", axes = [0, 2]} return %y)",
        kLengths);
}

TEST_F(PrintedLoops, WindowsOverOperandsThatMayBeEmpty) {
  check(R"(input %a: float32[2, n] input %b: float32[2, 3]
           %c = Concat(%a, %b, %a) {axis = 1}
           %y = Pad(%c, float32[]{7}) {low = [1, 2], high = [0, 3]}
           return %y)",
        kLengths);
}

TEST_F(PrintedLoops, AFaultNamesItsNodeAndTheNextRunWorks) {
  const Model gather =
      on_device("input %x: float32[n] input %i: int64[m] %y = Gather(%x, %i) {axis = 0} return %y");
  for (const char* index : {"3", "-4", "9223372036854775807", "-9223372036854775808"}) {
    EXPECT_TRUE(is_invalid(
        [&] {
          run_text(gather, {"float32[3]{1, 2, 3}", cat("int64[2]{0, ", index, "}")});
        },
        "Gather"));
    EXPECT_EQ(run_text(gather, {"float32[3]{1, 2, 3}", "int64[2]{-3, 2}"}), "float32[2]{1, 3}");
  }
  EXPECT_TRUE(is_invalid(
      [&] {
        run_text(gather, {"float32[0]{}", "int64[1]{0}"});
      },
      "out of range"));

  for (const char* op : {"Div", "Rem"}) {
    const Model model =
        on_device(cat("input %x: int32[n] %y = ", op, "(int32[]{7}, %x) return %y"));
    EXPECT_TRUE(is_invalid([&] { run_text(model, {"int32[2]{1, 0}"}); }, op));
  }
}

std::string concat_of(int count) {
  const Ints indices = axis_range(0, count);
  std::string text;
  for (const int64_t i : indices) text += cat("input %x", i, ": int32[n, ", 2 + i % 3, "] ");
  return cat(text, "%y = Concat(", join(indices, [](int64_t i) { return cat("%x", i); }),
             ") {axis = 1} return %y");
}

TEST_F(PrintedLoops, MoreParamsThanAKernelHasArguments) {
  check(concat_of(std::string(TENON_PRINTING_DEVICE) == "CUDA" ? 150 : 40), {3, 1, 50});
}

// Rows and slices that start at every position within a pack, in elements of every width.
TEST_F(PrintedLoops, PacksThatAreCutShortOrNotAligned) {
  check(R"(input %x: int64[5, n] input %b: int8[n]
           %tail = Slice(%x) {starts = [0, 1], sizes = [5, n - 1], steps = [1, 1]}
           %f = Cast(%tail) {to = float32}
           %h = Cast(%x) {to = float16}
           %narrow = Cast(%x) {to = int8}
           %y = Add(%narrow, %b)
           %s = Reduce(%tail) {kind = "sum", axes = [1]}
           return %f, %h, %y, %s)",
        {2, 4, 5, 6, 7, 8, 9, 1027});
}

TEST_F(PrintedLoops, WhatItCannotTakeIsRefusedWithTheReason) {
  const auto refusal = [](const std::string& text) {
    return catching([&] { unwrap(on_device(text).explain()); }).ToString();
  };
  EXPECT_THAT(refusal(concat_of(2000)), testing::HasSubstr("2001 operands are too many"));
  EXPECT_THAT(refusal("input %x: complex64[2] %y = Neg(%x) return %y"),
              testing::HasSubstr("DT_COMPLEX64"));
}

TEST_F(PrintedLoops, ConstantsSurviveALocaleWithDecimalCommas) {
  const std::string folder = TENON_TEST_PLUGINS "/locales";
  std::filesystem::create_directories(folder);
  // NOLINTNEXTLINE(bugprone-command-processor)
  ASSERT_EQ(std::system(cat("localedef -i de_DE -f ISO-8859-1 '", folder, "/de_DE'").c_str()), 0);
  setenv("LOCPATH", folder.c_str(), 1);
  const std::locale before = std::locale::global(std::locale("de_DE"));
  ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  const Model model = on_device(R"(input %x: float32[n]
                                   %a = Mul(%x, float32[]{0.1})
                                   %b = Cast(%a) {to = float64}
                                   %y = Add(%b, float64[]{1234567.25})
                                   return %y)");
  const Tensor y = run(model, {tensor_of("float32[1]{-10}")});
  std::locale::global(before);
  EXPECT_EQ(element_as_double(y, 0), 1234566.25);
}

}  // namespace
}  // namespace tenon::test
