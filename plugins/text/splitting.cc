// Splitting strings into parts, which point into them.
#include <algorithm>

#include "plugins/text/definitions.h"

namespace tenon::text {
namespace {

class Splitter {
 public:
  explicit Splitter(const Call& call)
      : delimiter_(view(*call.input(1).data<TenonString>())),
        any_byte_(call.flag("any_byte")),
        skip_empty_(call.flag("skip_empty")),
        max_splits_(call.integer("max_splits")) {}

  template <typename Visit>
  void split(std::string_view text, const Visit& visit) const {
    if (any_byte_ && text.empty()) return;
    const bool by_whitespace = !any_byte_ && delimiter_.empty();
    const auto add = [&](std::string_view part) {
      if (!skip_empty_ || !part.empty()) visit(part);
    };
    if (by_whitespace && (max_splits_ != 0 || skip_empty_)) text = after_whitespace(text);
    for (int64_t splits = 0; splits != max_splits_; ++splits) {
      if (by_whitespace && text.empty()) return;
      const auto [end, next] = find_delimiter(text);
      if (end == std::string_view::npos) break;
      add(text.substr(0, end));
      text = by_whitespace ? after_whitespace(text.substr(next)) : text.substr(next);
    }
    add(text);
  }

 private:
  static std::string_view after_whitespace(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(kWhitespace), text.size()));
  }

  // Where the first part ends, and where the rest starts.
  std::pair<size_t, size_t> find_delimiter(std::string_view text) const {
    if (delimiter_.empty()) {
      const size_t end = any_byte_ ? (text.size() > 1 ? 1 : std::string_view::npos)
                                   : std::min(text.find_first_of(kWhitespace), text.size());
      return {end, end};
    }
    const size_t end = any_byte_ ? text.find_first_of(delimiter_) : text.find(delimiter_);
    return {end, end + (any_byte_ ? 1 : delimiter_.size())};
  }

  std::string_view delimiter_;
  bool any_byte_;
  bool skip_empty_;
  int64_t max_splits_;
};

void infer_counts(const Node& node, Outputs outputs) {
  infer_map<TENON_DT_INT64>(node, outputs);
  expect(node, 1, {TENON_DT_STRING}, 0);
}

void count_parts(const Call& call) {
  const Splitter splitter(call);
  map_strings(call, [&](std::string_view text) {
    int64_t count = 0;
    splitter.split(text, [&](std::string_view /*part*/) { ++count; });
    return count;
  });
}

void infer_split(const Node& node, Outputs outputs) {
  infer_counts(node, outputs);
  outputs[0] = counted(TENON_DT_STRING, node, 2);
}

void split(const Call& call) {
  const Splitter splitter(call);
  Filler parts(call.output());
  for (const TenonString text : elements(call.input(0)))
    splitter.split(view(text), [&](std::string_view part) { parts.add(borrowed(part)); });
  parts.finish();
}

}  // namespace

void add_splitting_ops(Registrar& registrar) {
  const std::vector<TenonAttr> attrs{{"any_byte", TENON_ATTR_BOOL},
                                     {"skip_empty", TENON_ATTR_BOOL},
                                     {"max_splits", TENON_ATTR_INT}};
  define<infer_counts, count_parts>(
      registrar, {.name = "tenon.text.SplitCounts", .num_inputs = 2, .attrs = attrs});
  define<infer_split, split>(
      registrar,
      {.name = "tenon.text.Split", .num_inputs = 3, .size_inputs = 1 << 2, .attrs = attrs});
}

}  // namespace tenon::text
