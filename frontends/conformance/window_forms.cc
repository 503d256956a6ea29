// Convolutions and pools.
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

  bool channels_last_;
  std::vector<Form> forms_;
};

}  // namespace

std::vector<Form> window_forms(bool channels_last) { return WindowForms(channels_last).all(); }

}  // namespace tenon::conformance
