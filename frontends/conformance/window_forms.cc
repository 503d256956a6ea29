// Convolutions, pools, and the other ops on images and signals.
#include <array>

#include "core/error.h"
#include "frontends/conformance/epilogue_forms.h"

namespace tenon::conformance {
namespace {

struct Window {
  const char* name;
  const char* size;
  const char* strides;
  const char* dilations;
  const char* low;
  const char* high;
};

constexpr Window kSame = {"3x3", "3, 3", "1, 1", "1, 1", "1, 1", "1, 1"};
constexpr Window kPoint = {"1x1", "1, 1", "1, 1", "1, 1", "0, 0", "0, 0"};
constexpr Window kHalving = {"strided", "3, 3", "2, 2", "1, 1", "1, 1", "1, 1"};
constexpr auto kOtherWindows = std::to_array<Window>({
    kHalving,
    {"unpadded", "2, 2", "2, 2", "1, 1", "0, 0", "0, 0"},
    {"uneven", "2, 5", "1, 3", "1, 1", "0, 3", "1, 1"},
    {"dilated", "3, 2", "1, 1", "2, 3", "2, 0", "1, 1"},
    {"1d", "4", "2", "1", "1", "2"},
    {"3d", "2, 3, 2", "1, 2, 1", "1, 1, 1", "0, 1, 1", "1, 1, 0"},
});

class WindowForms {
 public:
  explicit WindowForms(bool channels_last) : channels_last_(channels_last) {}

  std::vector<Form> all() && {
    add_convolutions();
    add_pools("MaxPool", Accuracy::kExact);
    add_pools("AveragePool", Accuracy::kSum);
    add_interpolations();
    add_transforms();
    add_suppressions();
    return std::move(forms_);
  }

 private:
  std::string image(const std::string& spatial, int channels) const {
    return image_dims(channels_last_, "b", spatial, cat(channels));
  }

  // On b images of h by w, with as many spatial axes as the window has.
  Form sliding(const char* op, const Window& window, int channels) const {
    const auto axes = std::ranges::count(std::string_view(window.size), ',') + 1;
    Form form{.op = op,
              .name = window.name,
              .operands = {{image(axes == 1 ? "w" : (axes == 2 ? "h, w" : "3, h, w"), channels)}},
              .text = cat("strides = [", window.strides, "], dilations = [", window.dilations,
                          "], low = [", window.low, "], high = [", window.high,
                          "], channels_last = ", channels_last_ ? "true" : "false"),
              .symbols = "bhw",
              .sizes = {{2, 11, 13}, {1, 3, 4}, {0, 5, 5}, {1, 16, 16}},
              .terms = window.size};
    if (axes == 1) {
      form.symbols = "bw";
      for (Ints& sizes : form.sizes) sizes.erase(sizes.begin() + 1);
    }
    return form;
  }

  Form convolution(const Window& window, int inputs, int outputs, int groups = 1) const {
    Form form = sliding("Conv", window, inputs);
    form.terms = cat(inputs / groups, ", ", window.size);
    form.operands.push_back({cat(outputs, ", ", form.terms), Fill::kUnit, true});
    form.text += cat(", groups = ", groups);
    form.accuracy = Accuracy::kSum;
    return form;
  }

  void add(Form form, const char* name) {
    form.name = name;
    forms_.push_back(std::move(form));
  }

  static Form large(Form form) {
    form.sizes.insert(form.sizes.end(), {{1, 1, kLarge}, {kLarge, 1, 1}});
    return form;
  }

  void add_convolutions() {
    Form plain = convolution(kSame, 5, 7);
    add_epilogues(plain, image("h, w", 7), {"7", Fill::kUnit, true}, forms_);
    plain.is_basic = true;
    forms_.push_back(plain);
    plain.is_basic = plain.operands[1].is_constant = false;
    add(plain, "fed_weights");
    forms_.push_back(fused(plain, "fed_weights", {{"7"}}, ""));
    forms_.back().is_basic = true;

    forms_.push_back(convolution(kPoint, 32, 48));
    for (const Window& window : kOtherWindows) {
      forms_.push_back(convolution(window, 3, 10));
      forms_.push_back(fused(forms_.back(), window.name, {{"10", Fill::kUnit, true}}, ""));
    }
    add(convolution({"", "7, 7", "2, 2", "1, 1", "3, 3", "3, 3"}, 3, 16), "7x7");
    add(convolution({"", "1, 1", "2, 2", "1, 1", "0, 0", "0, 0"}, 16, 8), "1x1_strided");
    add(convolution(kSame, 6, 9, 3), "groups");
    add(convolution(kSame, 4, 8, 4), "multiplier");
    add(large(convolution(kSame, 1, 2)), "large");
    forms_.push_back(fused(forms_.back(), "large", {{"2"}, {image("h, w", 2)}}, ""));
    const Form depthwise = convolution(kHalving, 19, 19, 19);
    add(depthwise, "depthwise");
    forms_.push_back(fused(depthwise, "depthwise", {{"19", Fill::kUnit, true}}, "Clip"));

    // Wide enough for the kernels that transform their tiles.
    Form wide = convolution(kSame, 64, 80);
    wide.sizes = {{1, 11, 13}, {2, 10, 10}, {1, 1, 1}};
    add(wide, "wide");
    const Operand bias = {"80", Fill::kUnit, true};
    forms_.push_back(fused(wide, "wide_bias", {bias}, ""));
    forms_.push_back(fused(wide, "wide_all_stages", {bias, {image("h, w", 80)}}, "Relu"));
  }

  void add_pools(const char* op, Accuracy accuracy) {
    const auto pool = [&](const Window& window, int channels) {
      Form form = sliding(op, window, channels);
      form.text += cat(", window = [", window.size, "]");
      form.accuracy = accuracy;
      return form;
    };
    forms_.push_back(pool(kSame, 19));
    forms_.back().is_basic = true;
    for (const Window& window : kOtherWindows) forms_.push_back(pool(window, 5));
    add(large(pool(kSame, 1)), "large");
  }

  // On k points with t taps each, into an axis of n.
  void add_interpolations() {
    const auto interpolation = [](const char* name, const char* x, const char* table, int axis) {
      return Form{
          .op = "Interpolate",
          .name = name,
          .operands = {{x}, {table, Fill::kIndex, false, DType::int64}, {table, Fill::kFew}},
          .text = cat("axis = ", axis),
          .symbols = "nmkt",
          .sizes = {{13, 7, 19, 4}, {1, 1, 1, 1}, {5, 3, 0, 2}, {5, 3, 2, 0}, {9, 65, 300, 2}},
          .accuracy = Accuracy::kSum,
          .terms = "t, 4",
          .bound = "n"};
    };
    forms_.push_back(interpolation("middle_axis", "2, n, m", "t, k", 1));
    forms_.back().is_basic = true;
    forms_.back().sizes.push_back({kLarge, 1, kLarge, 2});
    forms_.push_back(interpolation("last_axis", "m, n", "t, k", 1));
    forms_.push_back(interpolation("rows", "n, m", "t, 3, k", 0));
  }

  void add_transforms() {
    for (const bool inverse : {false, true}) {
      forms_.push_back({.op = "Fourier",
                        .name = inverse ? "inverse" : "forward",
                        .operands = {{"m, n, 2"}},
                        .text = inverse ? "inverse = true" : "",
                        .symbols = "mn",
                        .sizes = {{9, 12}, {1, 1}, {0, 5}, {3, 0}, {2, 67}, {3, 512}, {7, 770}},
                        .accuracy = Accuracy::kSum,
                        .terms = "n, 2",
                        .is_basic = !inverse});
    }
    forms_.back().sizes.push_back({kLarge, 2});
  }

  // Of n boxes, each of c classes keeps at most k.
  void add_suppressions() {
    Form form{.op = "SuppressBoxes",
              .name = "all",
              .operands = {{"2, n, 4"}, {"2, c, n", Fill::kFew}, {""}, {"k", Fill::kUnused}},
              .text = "limit = [k]",
              .symbols = "nck",
              .sizes = {{40, 3, 9}, {1, 1, 1}, {0, 2, 0}, {5, 0, 5}, {5, 2, 0}, {900, 3, 900}},
              .is_basic = true};
    forms_.push_back(form);
    form.operands.insert(form.operands.end() - 1, Operand{""});
    form.is_basic = false;
    form.sizes.push_back({kLarge, 1, 3});
    add(form, "threshold");
  }

  bool channels_last_;
  std::vector<Form> forms_;
};

}  // namespace

std::vector<Form> window_forms(bool channels_last) { return WindowForms(channels_last).all(); }

}  // namespace tenon::conformance
