// MatMul, with and without an epilogue, and Attention.
#include "core/error.h"
#include "frontends/conformance/epilogue_forms.h"

namespace tenon::conformance {
namespace {

using enum Fill;

Form matmul(const char* name, const char* a, const char* b, const char* attrs = "") {
  return {
      .op = "MatMul",
      .name = name,
      .operands = {{a}, {b}},
      .text = attrs,
      .symbols = "mkn",
      .sizes =
          {{17, 67, 35}, {1, 1, 1}, {1, 130, 9}, {9, 130, 1}, {0, 3, 2}, {2, 0, 3}, {64, 128, 32}},
      .accuracy = Accuracy::kSum,
      .terms = "k"};
}

// Rows times constant weights of the given size.
Form weighted(const char* name, int depth, int columns, bool transposed) {
  Form form = matmul(name, "", "", transposed ? "transpose_b = true" : "");
  form.operands = {
      {cat("b, m, ", depth)},
      {transposed ? cat(columns, ", ", depth) : cat(depth, ", ", columns), kUnit, true}};
  form.symbols = "bm";
  form.sizes = {{2, 7}, {1, 1}, {0, 3}, {3, 43}};
  form.terms = cat(depth);
  return form;
}

void add_matmuls(std::vector<Form>& forms) {
  Form plain = matmul("plain", "m, k", "k, n");
  add_epilogues(plain, "m, n", {"n"}, forms);
  plain.is_basic = true;
  plain.sizes.insert(plain.sizes.end(), {{kLarge, 2, 3}, {2, kLarge, 3}, {2, 3, kLarge}});
  forms.push_back(plain);
  forms.push_back(fused(plain, "large", {{"n"}, {"m, n"}}, ""));
  forms.back().is_basic = false;
  forms.push_back(matmul("transpose_a", "k, m", "k, n", "transpose_a = true"));
  forms.push_back(matmul("transpose_b", "m, k", "n, k", "transpose_b = true"));
  const Form both =
      matmul("transpose_both", "2, k, m", "2, n, k", "transpose_a = true, transpose_b = true");
  forms.push_back(both);
  forms.push_back(fused(both, "batches", {{"n"}, {"2, m, n"}}, "Relu"));
  forms.push_back(matmul("shared_right", "3, m, k", "k, n"));
  forms.push_back(matmul("shared_left", "m, k", "3, k, n"));
  forms.push_back(matmul("broadcast", "2, 1, m, k", "3, k, n"));

  Form batches = matmul("batches", "b, m, k", "b, k, n");
  batches.symbols = "bmkn";
  batches.sizes = {{5, 7, 19, 3}, {1, 1, 1, 1}, {0, 2, 2, 2}, {kLarge, 1, 2, 2}};
  forms.push_back(batches);

  forms.push_back(weighted("constant", 67, 35, false));
  forms.push_back(weighted("constant_transposed", 40, 96, true));
  const Form aligned = weighted("constant_aligned", 128, 64, false);
  forms.push_back(aligned);
  add_epilogues(aligned, "b, m, 64", {"64", kUnit, true}, forms);
  forms.push_back(weighted("constant_large", 3, 2, false));
  forms.back().sizes.push_back({1, kLarge});

  Form left = matmul("constant_left", "", "");
  left.operands = {{"9, 21", kUnit, true}, {"21, n"}};
  left.symbols = "n";
  left.sizes = {{13}, {1}, {64}};
  left.terms = "21";
  forms.push_back(left);
}

// Over b batches of 3 heads, with q queries and k keys of size d, and values of size e.
Form attention(const char* name, std::vector<Operand> operands, const char* attrs) {
  return {.name = name,
          .operands = std::move(operands),
          .text = attrs,
          .symbols = "bqkde",
          .sizes = {{2, 19, 21, 13, 7},
                    {1, 1, 1, 1, 1},
                    {1, 1, 130, 32, 32},
                    {1, 0, 3, 4, 4},
                    {1, 2, 0, 4, 4},
                    {1, 64, 64, 64, 64}},
          .accuracy = Accuracy::kFormula,
          .terms = "d"};
}

void add_attentions(const char* op, std::vector<Form>& forms) {
  const size_t first = forms.size();
  const Operand q = {"b, 3, q, d"};
  const Operand k = {"b, 3, k, d"};
  const Operand v = {"b, 3, k, e"};
  Form plain = attention("plain", {{"b, q, d"}, {"b, k, d"}, {"b, k, e"}}, "scale = 0.3");
  plain.is_basic = true;
  plain.sizes.insert(plain.sizes.end(),
                     {{1, kLarge, 2, 2, 2}, {1, 1, kLarge, 2, 2}, {kLarge, 1, 2, 1, 1}});
  forms.push_back(plain);
  forms.push_back(attention("scales", {q, k, v}, "scale = 0.75, q_scale = 0.5, k_scale = 1.25"));
  forms.push_back(attention("mask", {q, k, v, {"b, 3, q, k", kMask}}, "scale = 0.25"));
  forms.push_back(attention("key_mask", {q, k, v, {"b, 1, 1, k", kMask}}, "scale = 0.25"));
  forms.push_back(attention("length_first",
                            {{"b, q, 3, d"}, {"b, k, 3, d"}, {"b, k, 3, e"}, {"q, k", kMask}},
                            "scale = 0.25, q_heads_first = false, k_heads_first = false, "
                            "v_heads_first = false, result_heads_first = false"));
  forms.push_back(attention("mixed_orders", {{"b, q, 3, d"}, k, {"b, k, 3, e"}},
                            "scale = 0.25, q_heads_first = false, v_heads_first = false"));
  forms.push_back(attention("other_orders", {{"b, q, 3, d"}, {"b, k, 3, d"}, v},
                            "scale = 0.25, q_heads_first = false, k_heads_first = false"));
  for (size_t i = first; i < forms.size(); ++i) forms[i].op = op;
}

void add_masked_attentions(std::vector<Form>& forms) {
  const auto add = [&](const char* name, const char* mask, const char* attrs) {
    const Operand keep = {.dims = mask, .dtype = DType::bool_};
    forms.push_back(attention(name, {{"b, 3, q, d"}, {"b, 3, k, d"}, {"b, 3, k, e"}, keep}, attrs));
    forms.back().op = "MaskedAttention";
  };
  add("mask", "b, 3, q, k", "scale = 0.25, fill = -2");
  forms.back().is_basic = true;
  forms.back().sizes.push_back({1, 1, kLarge, 2, 2});
  add("zeroed_keys", "b, 1, 1, k", "scale = 0.25, fill = -1000, zeroes_masked = true");
  add("zeroed_queries", "q, 1", "scale = 0.25, fill = -1000, zeroes_masked = true");
  add("length_first", "q, k",
      "scale = 0.75, q_scale = 0.5, k_scale = 1.25, fill = -2, q_heads_first = false, "
      "k_heads_first = false, v_heads_first = false, result_heads_first = false");
  std::vector<Operand>& operands = forms.back().operands;
  operands = {{"b, q, 3, d"}, {"b, k, 3, d"}, {"b, k, 3, e"}, operands.back()};
}

}  // namespace

std::vector<Form> product_forms() {
  std::vector<Form> forms;
  add_matmuls(forms);
  for (const char* op : {"Attention", "SafeAttention"}) add_attentions(op, forms);
  add_masked_attentions(forms);
  return forms;
}

}  // namespace tenon::conformance
