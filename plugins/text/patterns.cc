// Regular expressions, in RE2's syntax.
#include <re2/re2.h>

#include "plugins/text/definitions.h"

namespace tenon::text {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

class Pattern {
 public:
  Pattern(const Operand& /*operand*/, const void* data)
      : regex_(piece(view(*static_cast<const TenonString*>(data))), RE2::Quiet) {
    if (!regex_.ok())
      invalid("the pattern " + quoted(regex_.pattern()) + " is not valid: " + regex_.error());
  }

  const RE2& regex() const { return regex_; }

 private:
  RE2 regex_;
};

template <TenonDType kResult>
void infer(const Node& node, Outputs outputs) {
  infer_map<kResult>(node, outputs);
  for (int i = 1; i < node.num_inputs(); ++i) expect(node, i, {TENON_DT_STRING}, 0);
}

void match(const Call& call, const Pattern& pattern) {
  map_strings(call,
              [&](std::string_view text) { return RE2::FullMatch(piece(text), pattern.regex()); });
}

// A rewrite that names a group which the pattern lacks replaces nothing, as in TensorFlow.
void replace(const Call& call, const Pattern& pattern) {
  const re2::StringPiece rewrite = piece(view(*call.input(2).data<TenonString>()));
  const bool all = call.flag("all");
  std::string changed;
  map_strings(call, [&](std::string_view text) {
    changed = text;
    const bool has_changed = all ? RE2::GlobalReplace(&changed, pattern.regex(), rewrite) > 0
                                 : RE2::Replace(&changed, pattern.regex(), rewrite);
    return has_changed ? call.make_string(changed) : borrowed(text);
  });
}

}  // namespace

void add_pattern_ops(Registrar& registrar) {
  define<infer<TENON_DT_BOOL>, Indexed<Pattern, match>>(
      registrar, {.name = "tenon.text.Match", .num_inputs = 2});
  define<infer<TENON_DT_STRING>, Indexed<Pattern, replace>>(
      registrar,
      {.name = "tenon.text.Replace", .num_inputs = 3, .attrs = {{"all", TENON_ATTR_BOOL}}});
}

}  // namespace tenon::text
