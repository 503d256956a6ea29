// Graphs of several ops: for fused regions, for graph compilers, and for the order of queued work.
#include "core/error.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {
namespace {

using enum Fill;

// On the symbols m and n.
Form graph(const char* name, std::vector<Operand> operands, const char* terms, std::string text) {
  return {.name = name,
          .operands = std::move(operands),
          .text = std::move(text),
          .symbols = "mn",
          .sizes = {{11, 37}, {1, 1}, {0, 5}, {8, 64}},
          .accuracy = Accuracy::kFormula,
          .terms = terms};
}

Form large(Form form) {
  form.sizes.insert(form.sizes.end(), {{1, kLarge}, {kLarge, 2}});
  return form;
}

Operand weights(const char* dims) { return {dims, kUnit, true}; }

void add_layers(std::vector<Form>& forms) {
  forms.push_back(graph("perceptron",
                        {{"m, n, 12"}, weights("12, 20"), weights("20"), weights("20, 5")}, "240",
                        "%p = MatMul(%a, %b)\n"
                        "%s = Add(%p, %c)\n"
                        "%r = Relu(%s)\n"
                        "%y = MatMul(%r, %d)\n"
                        "return %y"));
  forms.push_back(graph("products", {{"m, n"}, {"n, 9"}, {"m, 9"}, {"9, 4"}}, "n, 9",
                        "%p = MatMul(%a, %b)\n"
                        "%s = Add(%p, %c)\n"
                        "%t = Add(%s, %p)\n"
                        "%y = MatMul(%t, %d)\n"
                        "return %y, %s"));
  // Few devices have Scan, so this goes to the host and back, around a value that stays.
  forms.push_back(graph("detour", {{"m, n"}, {"n, n"}}, "n, n",
                        "%p = MatMul(%a, %b)\n"
                        "%s = Scan(%p) {kind = \"max\", axis = 1}\n"
                        "%q = MatMul(%s, %b)\n"
                        "%y = Add(%q, %p)\n"
                        "return %y"));
  forms.push_back(graph("attention", {{"2, m, 8"}, {"2, n, 8"}, {"2, n, 6"}}, "8",
                        "%s = MatMul(%a, %b) {transpose_b = true}\n"
                        "%t = Mul(%s, @[]{0.25})\n"
                        "%w = Softmax(%t) {axis = 2}\n"
                        "%y = MatMul(%w, %c)\n"
                        "return %y"));
}

void add_images(bool channels_last, std::vector<Form>& forms) {
  const std::string window =
      cat("dilations = [1, 1], low = [1, 1], high = [1, 1], channels_last = ",
          channels_last ? "true" : "false");
  const Operand image = {image_dims(channels_last, "m", "5, n", "3")};
  forms.push_back(graph(
      "convolution", {image, weights("4, 3, 3, 3")}, "27",
      cat("%v = Conv(%a, %b) {strides = [1, 1], ", window, "}\n", "%r = Relu(%v)\n",
          "%y = MaxPool(%r) {window = [3, 3], strides = [2, 2], ", window, "}\n", "return %y")));
  forms.push_back(graph("average_pool", {image}, "9",
                        cat("%p = AveragePool(%a) {window = [3, 3], strides = [2, 1], ", window,
                            "}\n%y = Neg(%p)\nreturn %y")));
}

void add_regions(std::vector<Form>& forms) {
  forms.push_back(large(graph("elementwise", {{"m, n"}, {"n"}, {"m, 1"}}, "1",
                              "%p = Mul(%a, %b)\n"
                              "%s = Add(%p, %c)\n"
                              "%t = Tanh(%s)\n"
                              "%y = Sub(%t, @[]{0.1})\n"
                              "return %y")));
  forms.back().is_basic = true;
  forms.push_back(graph("two_outputs", {{"m, n"}, {"m, n"}}, "1",
                        "%s = Add(%a, %b)\n"
                        "%r = Relu(%s)\n"
                        "%y = Mul(%r, %s)\n"
                        "return %y, %r"));
  forms.push_back(graph("literals", {{"m, n"}}, "1",
                        "%s = Mul(%a, @[]{1e-3})\n"
                        "%t = Max(%s, @[]{-inf})\n"
                        "%y = Div(%t, @[]{-0.0012345678})\n"
                        "return %y"));
  forms.push_back(graph("mixed_types", {{"m, n", kFew}, {"m, n", kFew}, {"n", kFew, false, int32}},
                        "1",
                        "%l = Less(%a, %b)\n"
                        "%f = Cast(%c) {to = @}\n"
                        "%y = Select(%l, %f, %a)\n"
                        "return %y, %l"));
  forms.push_back(graph("movement", {{"m, n"}, {"n, m"}}, "1",
                        "%t = Transpose(%a) {perm = [1, 0]}\n"
                        "%s = Add(%t, %b)\n"
                        "%p = Pad(%s, @[]{0.5}) {low = [1, 0], high = [0, 2]}\n"
                        "%y = Exp(%p)\n"
                        "return %y"));
  forms.push_back(graph("concat", {{"m, n"}, {"m, 3"}}, "1",
                        "%r = Slice(%a) {starts = [0, n - 1], sizes = [m, n], steps = [1, -1]}\n"
                        "%g = Neg(%b)\n"
                        "%j = Concat(%r, %g) {axis = 1}\n"
                        "%y = Abs(%j)\n"
                        "return %y"));
  forms.push_back(graph("embedding", {weights("50, 6"), {"m, n", kIndex, false, int64}, {"n, 6"}},
                        "1",
                        "%g = Gather(%a, %b) {axis = 0}\n"
                        "%y = Add(%g, %c)\n"
                        "return %y"));
  forms.back().bound = "50";
  forms.push_back(large(graph("row_sums", {{"m, n"}, {"m, n"}}, "n",
                              "%p = Mul(%a, %b)\n"
                              "%s = Reduce(%p) {kind = \"sum\", axes = [1]}\n"
                              "%y = Sub(%p, %s)\n"
                              "return %y, %s")));
  forms.back().sizes.push_back({3, 0});
  forms.push_back(graph("column_means", {{"n, m"}}, "1",
                        "%s = Abs(%a)\n"
                        "%y = Mean(%s) {axes = [0]}\n"
                        "return %y"));
  forms.push_back(large(graph("softmax", {{"m, n"}, {"n"}}, "n",
                              "%s = Add(%a, %b)\n"
                              "%y = Softmax(%s) {axis = 1}\n"
                              "return %y")));
  forms.back().accuracy = Accuracy::kRelative;
  forms.push_back(graph("layer_norm", {{"m, n", kWide}, {"m, n"}, {"n"}}, "16",
                        "%s = Add(%a, %b)\n"
                        "%l = LayerNorm(%s, %c, %c) {epsilon = 0.5}\n"
                        "%y = Gelu(%l)\n"
                        "return %y"));
}

}  // namespace

std::vector<Form> graph_forms(bool channels_last) {
  std::vector<Form> forms;
  add_regions(forms);
  add_layers(forms);
  add_images(channels_last, forms);
  return forms;
}

}  // namespace tenon::conformance
