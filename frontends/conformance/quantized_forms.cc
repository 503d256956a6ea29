// Conversions between floats and codes, and the products that read codes.
#include "core/error.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {
namespace {

using enum Fill;

const Operand& absent() {
  static const auto* const operand = new Operand{"", kAbsent};
  return *operand;
}

void add_conversions(std::vector<Form>& forms) {
  const std::vector<Ints> sizes = {{29, 31}, {1, 1}, {0, 3}, {2, kLarge}};
  // The case's type is that of the codes, and then that of the floats.
  for (const bool varies_codes : {true, false}) {
    const DType codes = varies_codes ? DType::invalid : int8;
    const DType floats = varies_codes ? float32 : DType::invalid;
    const char* dims = varies_codes ? "m, 1" : "n";
    Form form = {.op = "Quantize",
                 .name = varies_codes ? "by_row" : "by_column",
                 .operands = {{"m, n", kWide, false, floats},
                              {dims, kUnit, false, floats},
                              {dims, kUnit, false, codes}},
                 .symbols = "mn",
                 .sizes = sizes,
                 .is_basic = varies_codes};
    forms.push_back(form);
    form.op = "Dequantize";
    form.operands[0].dtype = codes;
    form.accuracy = Accuracy::kRelative;
    forms.push_back(form);
  }
  forms.push_back({.op = "Repeat",
                   .name = "rows",
                   .operands = {{"3, n"}},
                   .text = "axis = 0, count = 2, size = [5]",
                   .symbols = "n",
                   .sizes = {{7}, {1}, {0}, {kLarge}},
                   .is_basic = true});
  forms.push_back({.op = "Repeat",
                   .name = "columns",
                   .operands = {{"m, 2"}},
                   .text = "axis = 1, count = 16, size = [32]",
                   .symbols = "m",
                   .sizes = {{7}}});
}

void add_attrs(Form& form, const std::string& attrs) {
  form.text += cat(form.text.empty() ? "" : ", ", attrs);
}

// `form` has its first two operands, `channels` of results and a result of dimensions `result`.
void add_integer_stages(Form form, int channels, const std::string& result,
                        std::vector<Form>& forms) {
  const std::string name = form.name;
  const DType weights = form.operands[1].dtype;
  const Operand vector = {cat(channels), kUnit, true, float32};
  form.operands.insert(form.operands.end(),
                       {absent(), absent(), {""}, {cat(channels), kUnit, true, weights}});
  forms.push_back(form);

  form.name = name + "_scaled";
  form.is_basic = false;
  form.accuracy = Accuracy::kFormula;
  form.operands[2] = vector;
  form.operands[3] = {result, kUnit, false, float32};
  form.operands[5].dims = "";
  form.operands.push_back(vector);
  Form clipped = form;
  add_attrs(form, "activation = \"Relu\"");
  forms.push_back(form);

  clipped.name = name + "_quantized";
  clipped.operands.insert(clipped.operands.end(),
                          {{"", kPositive, true, float32}, {"", kUnit, true}});
  add_attrs(clipped, "activation = \"Clip\", min = -900.0, max = 700.0");
  clipped.sizes.resize(1);
  forms.push_back(clipped);
}

void add_integer_matmuls(std::vector<Form>& forms) {
  forms.push_back({.op = "IntegerMatMul",
                   .name = "fed",
                   .operands = {{"m, k"}, {"k, n"}, absent(), absent(), {""}, {"n"}},
                   .symbols = "mkn",
                   .sizes = {{17, 67, 35},
                             {1, 1, 1},
                             {0, 3, 2},
                             {2, 0, 3},
                             {kLarge, 2, 3},
                             {2, kLarge, 3},
                             {2, 3, kLarge}},
                   .terms = "k",
                   .is_basic = true});
  Form batches = forms.back();
  batches.name = "batches";
  batches.operands[0].dims = "3, m, k";
  batches.operands[1].dims = "3, k, n";
  batches.sizes.resize(2);
  forms.push_back(batches);
  add_integer_stages({.op = "IntegerMatMul",
                      .name = "constant",
                      .operands = {{"b, m, 67"}, {"67, 35", kUnit, true, int8}},
                      .symbols = "bm",
                      .sizes = {{2, 7}, {1, 1}, {3, 43}},
                      .terms = "67",
                      .only = uint8},
                     35, "b, m, 35", forms);
}

void add_integer_convolutions(bool channels_last, std::vector<Form>& forms) {
  const auto image = [&](int channels) {
    return image_dims(channels_last, "b", "h, w", cat(channels));
  };
  const auto convolution = [&](const char* name, int inputs, int outputs, int groups,
                               const char* window = "strides = [1, 1], dilations = [1, 1]") {
    const std::string terms = cat(inputs / groups, ", 3, 3");
    return Form{.op = "IntegerConv",
                .name = name,
                .operands = {{image(inputs)}, {cat(outputs, ", ", terms), kUnit, true, int8}},
                .text = cat(window, ", low = [1, 1], high = [1, 1], groups = ", groups,
                            ", channels_last = ", channels_last ? "true" : "false"),
                .symbols = "bhw",
                .sizes = {{2, 11, 13}, {1, 3, 4}, {0, 5, 5}},
                .terms = terms,
                .only = uint8};
  };
  add_integer_stages(convolution("plain", 5, 19, 1), 19, image(19), forms);
  add_integer_stages(convolution("depthwise", 19, 19, 19), 19, image(19), forms);
  Form groups = convolution("groups", 6, 9, 3, "strides = [2, 1], dilations = [1, 2]");
  Form fed = convolution("fed", 1, 2, 1);
  fed.operands[1] = {fed.operands[1].dims};
  fed.sizes.push_back({1, 1, kLarge});
  fed.is_basic = true;
  fed.only = DType::invalid;
  for (Form form : {groups, fed}) {
    form.operands.insert(form.operands.end(),
                         {absent(), absent(), {""}, {"", kUnit, false, form.operands[1].dtype}});
    forms.push_back(form);
  }
}

// Small codes, since the tolerance is for weights near 1.
void add_block_matmuls(std::vector<Form>& forms) {
  const auto blocks = [](const char* name, const Operand& weights, const char* scales,
                         const Operand& zeros, const char* attrs) {
    return Form{.op = "BlockMatMul",
                .name = name,
                .operands = {{"m, 70"}, weights, absent(), absent(), {scales, kUnit, true}, zeros},
                .text = attrs,
                .symbols = "m",
                .sizes = {{7}, {1}, {0}, {2}},
                .accuracy = Accuracy::kFormula,
                .terms = "70, 8"};
  };
  forms.push_back(blocks("int4", {"70, 19", kUnit, true, int4}, "3, 19",
                         {"3, 19", kFew, true, int4}, "block = 32"));
  forms.back().is_basic = true;
  forms.push_back(blocks("packed", {"35, 40", kUnit, true, uint8}, "35, 5", {"", kPositive, true},
                         "block = 16, packed_bits = 4, transpose_b = true, activation = \"Clip\", "
                         "min = -9.0, max = 7.0"));
  forms.back().operands[2] = {"35", kUnit, true};
  forms.back().operands[3] = {"m, 35"};
  forms.push_back(blocks("by_column", {"70, 2", kFew, true, int8}, "1, 2", {"", kFew, true, int8},
                         "block = 70"));
  forms.back().sizes.push_back({kLarge});
}

}  // namespace

std::vector<Form> quantized_forms(bool channels_last) {
  std::vector<Form> forms;
  add_conversions(forms);
  add_integer_matmuls(forms);
  add_integer_convolutions(channels_last, forms);
  add_block_matmuls(forms);
  return forms;
}

}  // namespace tenon::conformance
