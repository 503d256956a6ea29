// Joining rows of strings: whole, or window by window.
#include <algorithm>

#include "plugins/text/definitions.h"

namespace tenon::text {
namespace {

// So that no count of n-grams overflows.
constexpr int64_t kMaxWidth = int64_t{1} << 20;

template <TenonDType kResult>
void infer_for_each_row(const Node& node, Outputs outputs) {
  expect(node, 0, {TENON_DT_STRING});
  outputs[0] = shaped(kResult, expect(node, 1, {TENON_DT_INT64}).dims());
}

void join(const Call& call) {
  const std::string_view separator = call.text("separator");
  auto* result = call.output().data<TenonString>();
  std::string joined;
  for (const std::span<TenonString> row : rows_of(call)) {
    joined.clear();
    for (size_t i = 0; i < row.size(); ++i)
      joined.append(i > 0 ? separator : "").append(view(row[i]));
    *result++ = call.make_string(joined);
  }
}

// The n-grams of one width in a row: `count` windows, the first of which starts with `padding`.
struct Windows {
  int64_t width;
  int64_t padding;
  int64_t count;
};

std::vector<Windows> windows_of(const Call& call, int64_t length) {
  std::vector<Windows> all;
  // As in TensorFlow, rows that are all empty have no n-grams of padding.
  if (call.input(0).size() == 0) return all;
  const int64_t wanted = call.integer("padding");
  for (const int64_t width : call.integers("widths")) {
    const int64_t padding = wanted < 0 ? width - 1 : std::min(wanted, width - 1);
    const int64_t count = length + 2 * padding - width + 1;
    if (count > 0) all.push_back({width, padding, count});
  }
  if (all.empty() && length > 0 && call.flag("keep_short")) {
    if (wanted < 0) invalid("a short row can be kept only if the padding is given");
    all.push_back({length + 2 * wanted, wanted, 1});
  }
  return all;
}

void infer_counts(const Node& node, Outputs outputs) {
  infer_for_each_row<TENON_DT_INT64>(node, outputs);
  const auto is_bad = [](int64_t width) { return width < 1 || width > kMaxWidth; };
  if (std::ranges::any_of(node.integers("widths"), is_bad) || node.integer("padding") > kMaxWidth)
    invalid("widths must be from 1 to " + std::to_string(kMaxWidth) + ", and padding no more");
}

void count_ngrams(const Call& call) {
  auto* result = call.output().data<int64_t>();
  for (const std::span<TenonString> row : rows_of(call)) {
    int64_t count = 0;
    for (const Windows& windows : windows_of(call, std::ssize(row))) count += windows.count;
    *result++ = count;
  }
}

void infer_ngrams(const Node& node, Outputs outputs) {
  infer_counts(node, outputs);
  outputs[0] = counted(TENON_DT_STRING, node, 2);
}

void make_ngrams(const Call& call) {
  const std::string_view separator = call.text("separator");
  const std::string_view left = call.text("left");
  const std::string_view right = call.text("right");
  Filler ngrams(call.output());
  std::string joined;
  for (const std::span<TenonString> row : rows_of(call)) {
    for (const auto [width, padding, count] : windows_of(call, std::ssize(row))) {
      for (int64_t start = -padding; start < count - padding; ++start) {
        joined.clear();
        for (int64_t i = start; i < start + width; ++i) {
          if (i > start) joined += separator;
          joined += i < 0 ? left : (i < std::ssize(row) ? view(row[i]) : right);
        }
        ngrams.add(call.make_string(joined));
      }
    }
  }
  ngrams.finish();
}

}  // namespace

void add_joining_ops(Registrar& registrar) {
  const TenonAttr separator{"separator", TENON_ATTR_STRING};
  const std::vector<TenonAttr> attrs{{.name = "widths", .type = TENON_ATTR_INT, .is_list = 1},
                                     {"padding", TENON_ATTR_INT},
                                     {"keep_short", TENON_ATTR_BOOL},
                                     {"left", TENON_ATTR_STRING},
                                     {"right", TENON_ATTR_STRING},
                                     separator};
  define<infer_for_each_row<TENON_DT_STRING>, join>(
      registrar, {.name = "tenon.text.Join", .num_inputs = 2, .attrs = {separator}});
  define<infer_counts, count_ngrams>(
      registrar, {.name = "tenon.text.NGramsCounts", .num_inputs = 2, .attrs = attrs});
  define<infer_ngrams, make_ngrams>(
      registrar,
      {.name = "tenon.text.NGrams", .num_inputs = 3, .size_inputs = 1 << 2, .attrs = attrs});
}

}  // namespace tenon::text
