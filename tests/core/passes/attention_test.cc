#include <cmath>

#include "absl/strings/str_replace.h"
#include "core/elements.h"
#include "core/passes/passes.h"
#include "gmock/gmock.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

using Edits = std::vector<std::pair<std::string, std::string>>;

std::string edited(std::string text, const Edits& edits) {
  for (const auto& [from, to] : edits)
    EXPECT_GT(absl::StrReplaceAll({{from, to}}, &text), 0) << from;
  return text;
}

// As BERT is exported.
const std::string bert_inputs = R"(
    input %q: float32[b, n, 2, 4]  input %k: float32[b, m, 2, 4]  input %v: float32[b, m, 2, 5]
    input %mask: float32[b, 1, 1, m] )";
const std::string bert = bert_inputs + R"(
    %qt = Transpose(%q) {perm = [0, 2, 1, 3]}
    %kt = Transpose(%k) {perm = [0, 2, 3, 1]}
    %vt = Transpose(%v) {perm = [0, 2, 1, 3]}
    %product = MatMul(%qt, %kt)
    %scores = Div(%product, float32[]{2})
    %logits = Add(%scores, %mask)
    %weights = Softmax(%logits) {axis = 3}
    %mixed = MatMul(%weights, %vt)
    %y = Transpose(%mixed) {perm = [0, 2, 1, 3]}
    return %y)";

std::string fused_bert(const std::string& scales, const std::string& mask = "%mask") {
  return cat(bert_inputs, "%y = Attention(%q, %k, %v, ", mask, ") {", scales,
             "q_heads_first = false, k_heads_first = false, v_heads_first = false, "
             "result_heads_first = false} return %y");
}

// All sizes are equal, so that a near miss is still a valid graph.
const std::string square_inputs = R"(
    input %q: float32[3, 3, 3]  input %k: float32[3, 3, 3]  input %v: float32[3, 3, 3]
    input %mask: float32[3, 3] )";
const std::string square = square_inputs + R"(
    %product = MatMul(%q, %k) {transpose_b = true}
    %scores = Mul(%product, float32[]{0.5})
    %logits = Add(%scores, %mask)
    %weights = Softmax(%logits) {axis = 2}
    %y = MatMul(%weights, %v)
    return %y)";

testing::AssertionResult becomes(const std::string& before, const std::string& after) {
  return rewrites(attention_rules(), before, after);
}

testing::AssertionResult stays(const std::string& text) { return leaves(attention_rules(), text); }

TEST(AttentionRules, TakeInTheFourTransposes) {
  EXPECT_TRUE(becomes(bert, fused_bert("scale = 0.5, ")));
}

TEST(AttentionRules, ScaleInEachSpelling) {
  const std::string divided = "Div(%product, float32[]{2})";
  for (const char* scaled : {"Mul(%product, float32[]{0.5})", "Mul(float32[1]{0.5}, %product)"})
    EXPECT_TRUE(becomes(edited(bert, {{divided, scaled}}), fused_bert("scale = 0.5, ")));

  const std::string unscaled = edited(bert, {{"Add(%scores", "Add(%product"}});
  EXPECT_TRUE(becomes(unscaled, fused_bert("")));
  EXPECT_TRUE(becomes(
      edited(unscaled, {{"%qt = Transpose(%q)", "%s = Div(%q, float32[]{4}) %qt = Transpose(%s)"}}),
      fused_bert("q_scale = 0.25, ")));
  EXPECT_TRUE(becomes(edited(unscaled, {{"%product = MatMul(%qt, %kt)",
                                         "%qs = Mul(%qt, float32[1]{0.5}) %ks = Mul(%kt, "
                                         "float32[1]{0.75}) %product = MatMul(%qs, %ks)"}}),
                      fused_bert("q_scale = 0.5, k_scale = 0.75, ")));
}

TEST(AttentionRules, MaskOnEitherSideOrAbsent) {
  EXPECT_TRUE(becomes(edited(bert, {{"Add(%scores, %mask)", "Add(%mask, %scores)"}}),
                      fused_bert("scale = 0.5, ")));
  EXPECT_TRUE(becomes(edited(bert, {{"Softmax(%logits)", "Softmax(%scores)"}}),
                      fused_bert("scale = 0.5, ", "_")));
}

TEST(AttentionRules, KeysTransposedInEachWay) {
  const std::string at_once = "%kt = Transpose(%k) {perm = [0, 2, 3, 1]}";
  const std::string heads = "%kh = Transpose(%k) {perm = [0, 2, 1, 3]} ";
  EXPECT_TRUE(
      becomes(edited(bert, {{at_once, heads + "%kt = Transpose(%kh) {perm = [0, 1, 3, 2]}"}}),
              fused_bert("scale = 0.5, ")));
  EXPECT_TRUE(becomes(edited(bert, {{at_once, heads},
                                    {"MatMul(%qt, %kt)", "MatMul(%qt, %kh) {transpose_b = true}"}}),
                      fused_bert("scale = 0.5, ")));
  EXPECT_TRUE(
      becomes(square, square_inputs + "%y = Attention(%q, %k, %v, %mask) {scale = 0.5} return %y"));
}

TEST(AttentionRules, OtherOrdersKeepTheirTransposes) {
  const std::string turned = "%t = Transpose(%v) {perm = [2, 0, 1]} ";
  const std::string ending = "%z = Transpose(%y) {perm = [0, 2, 1]} return %z";
  EXPECT_TRUE(becomes(
      edited(square, {{"%y = MatMul(%weights, %v)", turned + "%y = MatMul(%weights, %t)"},
                      {"return %y", ending}}),
      square_inputs + turned + "%y = Attention(%q, %k, %t, %mask) {scale = 0.5} " + ending));
}

TEST(AttentionRules, SharedOperandsAndResultsStay) {
  const std::string scaled = "%s = Mul(%q, float32[]{3}) ";
  EXPECT_TRUE(becomes(
      edited(square, {{"%product = MatMul(%q", scaled + "%product = MatMul(%s"}}) + ", %s",
      square_inputs + scaled + "%y = Attention(%s, %k, %v, %mask) {scale = 0.5} return %y, %s"));
  EXPECT_TRUE(stays(square_inputs + "%y = Attention(%q, %k, %v) %z = Transpose(%y) {perm = [1, 0, "
                                    "2]} return %y, %z"));
}

TEST(AttentionRules, InnerValuesThatAreReadElsewhere) {
  for (const char* inner : {"%product", "%scores", "%logits", "%weights"}) {
    EXPECT_TRUE(stays(cat(square, ", ", inner)));
    EXPECT_TRUE(stays(edited(square, {{"return %y", cat("%z = Add(%y, ", inner, ") return %z")}})));
  }
  EXPECT_TRUE(stays(edited(square, {{"Add(%scores, %mask)", "Add(%scores, %scores)"}})));
  EXPECT_TRUE(stays(edited(square, {{"MatMul(%weights, %v)", "MatMul(%weights, %weights)"}})));
}

TEST(AttentionRules, OtherFormulas) {
  const Edits misses = {
      {"axis = 2", "axis = 1"},
      {"Softmax", "LogSoftmax"},
      {"MatMul(%weights, %v)", "MatMul(%v, %weights)"},
      {"MatMul(%weights, %v)", "MatMul(%weights, %v) {transpose_a = true}"},
      {"Mul(%product, float32[]{0.5})", "Div(float32[]{0.5}, %product)"},
      {"Mul(%product, float32[]{0.5})", "Div(%product, float32[]{0})"},
      {"float32[]{0.5}", "float32[3]{1, 2, 3}"},
      {"Add(%scores, %mask)", "Sub(%mask, %scores)"},
      // These would need a transpose that the graph does not have.
      {"{transpose_b = true}", ""},
      {"MatMul(%weights, %v)", "MatMul(%weights, %v) {transpose_b = true}"},
  };
  for (const auto& miss : misses) EXPECT_TRUE(stays(edited(square, {miss}))) << miss.second;
}

TEST(AttentionRules, NarrowTypesAreDividedOnlyByPowersOfTwo) {
  const std::string half = edited(square, {{"float32", "float16"}, {"= Mul(", "= Div("}});
  EXPECT_TRUE(stays(edited(half, {{"{0.5}", "{3}"}})));
  EXPECT_TRUE(becomes(half, edited(square_inputs, {{"float32", "float16"}}) +
                                "%y = Attention(%q, %k, %v, %mask) {scale = 2} return %y"));
}

TEST(AttentionRules, BroadcastsThatTheOpLacks) {
  for (const char* operand : {"%q", "%k", "%v"}) {
    for (const char* shape : {"[1, 3, 3]", "[3, 3]"}) {
      const std::string declared = cat(operand, ": float32");
      EXPECT_TRUE(stays(edited(square, {{declared + "[3, 3, 3]", declared + shape}})));
    }
  }
  // The mask makes the scores larger.
  EXPECT_TRUE(stays(edited(square, {{"%q: float32[3, 3, 3]", "%q: float32[3, 1, 3]"}})));
  EXPECT_TRUE(stays(edited(square, {{"%v: float32[", "%v: float32[2, "},
                                    {"float32[3, 3] ", "float32[2, 1, 3, 3] "},
                                    {"axis = 2", "axis = 3"}})));
}

TEST(AttentionRules, SizesThatAreZeroOrOneAtRunTime) {
  // No two dimensions share a name, so any of them may turn out to broadcast.
  const std::string text = edited(bert, {{"%k: float32[b, m", "%k: float32[bk, m"},
                                         {"%v: float32[b, m", "%v: float32[bv, mv"},
                                         {"[b, 1, 1, m]", "[bm, 1, nm, mm]"}});
  const Model model = model_of(text, {.device = "CPU"});
  EXPECT_EQ(ops_of(model), "Attention");
  std::mt19937 random(0);
  // The batches of q, k, v and the mask; queries and keys; the mask's queries and keys.
  const std::vector<Ints> cases = {
      {2, 2, 2, 2, 5, 3, 5, 3}, {1, 1, 1, 1, 1, 1, 1, 1}, {0, 0, 0, 0, 5, 3, 5, 3},
      {2, 2, 2, 2, 0, 3, 0, 3}, {2, 2, 2, 2, 5, 0, 5, 0}, {2, 2, 2, 1, 5, 3, 1, 1},
      {1, 2, 2, 2, 5, 3, 5, 3}, {2, 1, 1, 2, 5, 3, 5, 3}, {1, 1, 1, 2, 5, 3, 5, 3},
      {2, 2, 2, 2, 1, 3, 5, 3}, {2, 2, 2, 2, 5, 3, 5, 3}};
  for (const Ints& s : cases) {
    std::vector<Tensor> inputs;
    for (const Ints& shape : {Ints{s[0], s[4], 2, 4}, Ints{s[1], s[5], 2, 4},
                              Ints{s[2], s[5], 2, 5}, Ints{s[3], 1, s[6], s[7]}}) {
      inputs.push_back(random_tensor(DType::float32, shape, random));
    }
    EXPECT_TRUE(matches_reference(text, model, inputs)) << join(s);
  }
}

TEST(AttentionRules, ADeviceWithoutTheKernelGetsTheStepsAsWritten) {
  const Model reference = model_of(bert, {.device = "REFERENCE"});
  EXPECT_EQ(unwrap(reference.explain()).size(),
            unwrap(model_of(bert, {.device = "REFERENCE", .optimize = false}).explain()).size());
  EXPECT_TRUE(matches_reference(bert, reference, random_inputs(reference)));

  const std::string doubles = edited(bert, {{"float32", "float64"}});
  const Model model = model_of(doubles, {.device = "CPU"});
  EXPECT_TRUE(matches_reference(doubles, model, random_inputs(model)));
}

TEST(AttentionRules, AScaleBehindAReshape) {
  const std::string flat = "input %x: float32[9, 3] " + square_inputs;
  const std::string text = edited(
      square,
      {{square_inputs, flat},
       {"%product = MatMul(%q",
        "%s = Mul(%x, float32[]{3}) %r = Reshape(%s) {shape = [3, 3, 3]} %product = MatMul(%r"}});
  EXPECT_TRUE(becomes(
      text, flat + "%r = Reshape(%x) {shape = [3, 3, 3]} "
                   "%y = Attention(%r, %k, %v, %mask) {scale = 0.5, q_scale = 3} return %y"));
}

const std::string safe = edited(square, {{"%y = MatMul(%weights", R"(
    %same = Equal(%weights, %weights)
    %nan = Not(%same)
    %zeroed = Select(%nan, float32[1]{0}, %weights)
    %y = MatMul(%zeroed)"}});

TEST(AttentionRules, WeightsWhoseNanAreZeroed) {
  EXPECT_TRUE(becomes(
      safe, square_inputs + "%y = SafeAttention(%q, %k, %v, %mask) {scale = 0.5} return %y"));
  for (const char* inner : {"%weights", "%same", "%nan", "%zeroed"})
    EXPECT_TRUE(stays(cat(safe, ", ", inner)));
  const Edits misses = {{"float32[1]{0}", "float32[1]{1}"},
                        {"float32[1]{0}", "float32[1, 1, 1, 1]{0}"},
                        {"Select(%nan", "Select(%same"},
                        {"Equal(%weights, %weights)", "Equal(%weights, %q)"},
                        {"{0}, %weights", "{0}, %q"}};
  for (const auto& miss : misses) EXPECT_TRUE(stays(edited(safe, {miss}))) << miss.second;
}

TEST(SafeAttention, NanAndInfinitiesLandAsInTheFormula) {
  const std::string text = edited(
      safe, {{"%q: float32[3, 3", "%q: float32[3, n"}, {"%mask: float32[3", "%mask: float32[n"}});
  const Model kernel = model_of(text, {.device = "CPU"});
  const Model decomposition = model_of(text, {.device = "REFERENCE"});
  EXPECT_EQ(ops_of(kernel), "SafeAttention");
  std::mt19937 random(0);
  for (int round = 0; round < 60; ++round) {
    const std::vector<Tensor> inputs = random_inputs(kernel, 1 + round % 20, round);
    const auto spoil = [&](const Tensor& tensor, double value) {
      set_element(tensor, static_cast<int64_t>(random() % tensor.size()), value);
    };
    for (int64_t key = 0; key < 3; ++key) set_element(inputs[3], key, -HUGE_VAL);
    for (const double value : {HUGE_VAL, -HUGE_VAL, double{NAN}})
      spoil(inputs[random() % 4], value);
    EXPECT_TRUE(matches_reference(text, kernel, inputs)) << round;
    EXPECT_TRUE(matches_reference(text, decomposition, inputs)) << round;
  }
}

TEST(AttentionRules, AProductWithTheKeysFirstIsSwapped) {
  const std::string text = edited(square, {{"%product = MatMul(%q, %k) {transpose_b = true}", R"(
      %flipped = MatMul(%k, %q) {transpose_b = true}
      %product = Transpose(%flipped) {perm = [0, 2, 1]})"}});
  EXPECT_TRUE(
      becomes(text, square_inputs + "%y = Attention(%q, %k, %v, %mask) {scale = 0.5} return %y"));
  EXPECT_TRUE(stays(edited(text, {{"[0, 2, 1]", "[1, 0, 2]"}})));
  EXPECT_TRUE(stays(text + ", %flipped"));
}

// Keras's two ways. The fill is small, so that zeroing the weights makes a difference.
const Edits to_selection = {{"%mask: float32", "%mask: bool"},
                            {"Add(%scores, %mask)", "Select(%mask, %scores, float32[]{-1})"}};
const std::string selected = edited(square, to_selection);
const std::string zeroed = edited(selected, {{"%y = MatMul(%weights", R"(
    %zeroed = Select(%mask, %weights, float32[]{0})
    %y = MatMul(%zeroed)"}});

TEST(AttentionRules, AMaskThatSelectsScores) {
  const auto fused = [](const char* more) {
    return cat(edited(square_inputs, {to_selection[0]}),
               "%y = MaskedAttention(%q, %k, %v, %mask) {scale = 0.5, fill = -1", more,
               "} return %y");
  };
  EXPECT_TRUE(becomes(selected, fused("")));
  EXPECT_TRUE(becomes(zeroed, fused(", zeroes_masked = true")));
  const std::string spread = edited(selected, {{"%logits = Select(%mask", R"(
      %all = Broadcast(bool[]{1}) {shape = [3, 3, 3]}
      %both = And(%all, %mask)
      %logits = Select(%both)"}});
  const Edits any_batch = {{"[3, 3, 3]", "[b, 3, 3]"}};
  EXPECT_TRUE(becomes(edited(spread, any_batch), edited(fused(""), any_batch)));
  for (const char* inner : {"%scores", "%logits", "%weights", "%zeroed"})
    EXPECT_TRUE(stays(cat(zeroed, ", ", inner)));
  const Edits misses = {{"float32[]{0}", "float32[]{1}"},
                        {"float32[]{-1}", "float32[3]{-1, -2, -3}"},
                        {"%scores, float32[]{-1}", "float32[]{-1}, %scores"},
                        {"%zeroed = Select(%mask", "%other = Not(%mask) %zeroed = Select(%other"},
                        {"axis = 2", "axis = 1"},
                        {"%mask: bool[", "%mask: bool[2, 1, "}};
  for (const auto& miss : misses) EXPECT_TRUE(stays(edited(zeroed, {miss}))) << miss.second;
}

TEST(MaskedAttention, NanAndInfinitiesLandAsInTheFormula) {
  std::mt19937 random(0);
  for (const std::string& formula : {selected, zeroed}) {
    for (const char* mask : {"bool[n, 3]", "bool[3, 1, 3]", "bool[n, 1]"}) {
      const std::string text =
          edited(formula, {{"%q: float32[3, 3", "%q: float32[3, n"}, {"bool[3, 3]", mask}});
      const Model kernel = model_of(text, {.device = "CPU"});
      EXPECT_EQ(ops_of(kernel), "MaskedAttention");
      for (int size = 1; size < 20; ++size) {
        const std::vector<Tensor> inputs = random_inputs(kernel, size, size);
        const Tensor& spoilt = inputs[random() % 3];
        set_element(spoilt, static_cast<int64_t>(random() % spoilt.size()),
                    size % 2 == 0 ? NAN : HUGE_VAL);
        EXPECT_TRUE(matches_reference(text, kernel, inputs)) << mask << size;
      }
    }
  }
}

const std::string grouped = R"(
    input %q: float32[b, 6, n, 4]  input %k: float32[b, 2, 1, m, 4]  input %v: float32[b, 2, 1, m, 4]
    input %mask: float32[b, 1, 1, m]
    %kb = Broadcast(%k) {shape = [b, 2, 3, m, 4]}
    %kr = Reshape(%kb) {shape = [b, 6, m, 4]}
    %vb = Broadcast(%v) {shape = [b, 2, 3, m, 4]}
    %vr = Reshape(%vb) {shape = [b, 6, m, 4]}
    %y = Attention(%q, %kr, %vr, %mask)
    return %y)";

TEST(AttentionRules, RepeatedHeadsAreShared) {
  EXPECT_EQ(ops_of(model_of(grouped, {.device = "CPU"})), "Attention");
  const std::vector<Edits> variants = {
      {},
      {{"[b, 1, 1, m]", "[n, m]"}},
      {{"[b, 1, 1, m]", "[6, 1, m]"}},
      {{"[b, 1, 1, m]", "[b, 6, n, m]"}},
      {{"%y = Attention", "%y = SafeAttention"}},
      {{"[b, 6, n, 4]", "[b, n, 6, 4]"},
       {"%mask)", "%mask) {q_heads_first = false, result_heads_first = false}"}}};
  for (const Edits& edits : variants) {
    const std::string text = edited(grouped, edits);
    const Model model = model_of(text, {.device = "CPU"});
    EXPECT_THAT(unwrap(model.graph_text()), testing::HasSubstr("[b, 2, 3*n, 4]"));
    for (const int64_t size : {0, 1, 5})
      EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size))) << text;
  }
}

TEST(AttentionRules, HeadsThatAreRepeatedInOtherWaysStay) {
  const std::pair<std::string, std::string> tiled = {"[b, 2, 3, m, 4]", "[b, 3, 2, m, 4]"};
  EXPECT_TRUE(stays(edited(grouped, {{"[b, 2, 1, m, 4]", "[b, 1, 2, m, 4]"}, tiled})));
  EXPECT_TRUE(stays(edited(grouped, {{"%v: float32[b, 2, 1", "%v: float32[b, 3, 1"},
                                     {"(%v) {shape = [b, 2, 3", "(%v) {shape = [b, 3, 2"}})));
  EXPECT_TRUE(stays(edited(grouped, {{"%v: float32[b, 2, 1", "%v: float32[b, 2, 3"}})));
}

TEST(AttentionOp, RefusesOperandsThatDoNotFit) {
  const auto refuses = [](const Edits& edits, const std::string& reason) {
    const std::string text = square_inputs + "%y = Attention(%q, %k, %v, %mask) return %y";
    return is_invalid([&] { graph_of(edited(text, edits)); }, reason);
  };
  EXPECT_TRUE(refuses({{"float32", "int32"}}, "floating-point"));
  EXPECT_TRUE(refuses({{"Attention", "MaskedAttention"}, {"%mask)", "%mask) {fill = 0}"}},
                      "a mask of bool"));
  EXPECT_TRUE(refuses({{"[3, 3, 3]", "[3, 3]"}}, "rank 3 or more"));
  EXPECT_TRUE(refuses({{"%v: float32[", "%v: float32[1, "}}, "operands of rank 3"));
  EXPECT_TRUE(refuses({{"%k: float32[3", "%k: float32[1"}}, "batches or heads differ"));
  EXPECT_TRUE(refuses({{"%k: float32[3, 3, 3", "%k: float32[3, 3, 2"}}, "sizes of a head differ"));
  EXPECT_TRUE(refuses({{"%v: float32[3, 3", "%v: float32[3, 2"}}, "lengths differ"));
  EXPECT_TRUE(refuses({{"%q: float32[3, 3", "%q: float32[3, 1"}}, "a mask that broadcasts"));
  EXPECT_TRUE(refuses({{"%mask: float32[", "%mask: float32[1, 1, "}}, "a mask that broadcasts"));
  EXPECT_TRUE(refuses({{"%mask: float32[3", "%mask: float32[2"}}, "cannot broadcast"));
}

}  // namespace
}  // namespace tenon::test
