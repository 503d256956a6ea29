// Ops on the bytes and the UTF-8 characters of strings.
#include <unicase.h>
#include <unistr.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "plugins/text/definitions.h"

namespace tenon::text {
namespace {

constexpr int32_t kNotUtf8 = -1;
constexpr int32_t kReplacementCharacter = 0xfffd;

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

bool is_code_point(int64_t code) {
  return code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

// Takes a character from the front of `text`. Where there is none, it takes the longest start of
// one, or else a byte, as Unicode recommends. libunistring would take more.
int32_t take_character(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return kNotUtf8;
  const int length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  // The range of the second byte rules out long forms, surrogates and what is past U+10FFFF.
  int low = lead == 0xe0 ? 0xa0 : (lead == 0xf0 ? 0x90 : 0x80);
  int high = lead == 0xed ? 0x9f : (lead == 0xf4 ? 0x8f : 0xbf);
  int32_t code = lead & (0x7f >> length);
  for (int i = 1; i < length; ++i, low = 0x80, high = 0xbf) {
    const int byte = text.empty() ? 0 : static_cast<uint8_t>(text.front());
    if (byte < low || byte > high) return kNotUtf8;
    code = code << 6 | (byte & 0x3f);
    text.remove_prefix(1);
  }
  return code;
}

void append_character(int32_t code, std::string& text) {
  std::array<uint8_t, 4> bytes{};
  const int length = u8_uctomb(bytes.data(), code, bytes.size());
  text.append(bytes.begin(), bytes.begin() + length);
}

std::string with_unicode_case(std::string_view text, bool upper) {
  std::string valid;
  while (!text.empty()) {
    const int32_t code = take_character(text);
    append_character(code == kNotUtf8 ? kReplacementCharacter : code, valid);
  }
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> changed(
      (upper ? u8_toupper : u8_tolower)(reinterpret_cast<const uint8_t*>(valid.data()),
                                        valid.size(), nullptr, nullptr, nullptr, &size),
      std::free);
  if (!changed) throw std::bad_alloc();
  return {changed.get(), changed.get() + size};
}

void change_case(const Call& call) {
  const bool upper = call.flag("upper");
  const bool unicode = call.flag("unicode");
  const char first = upper ? 'a' : 'A';
  std::string changed;
  map_strings(call, [&](std::string_view text) {
    if (unicode && std::ranges::any_of(text, [](uint8_t byte) { return byte >= 0x80; }))
      return call.make_string(with_unicode_case(text, upper));
    changed = text;
    for (char& byte : changed) {
      if (byte >= first && byte <= first + ('z' - 'a')) byte ^= 'a' ^ 'A';
    }
    return call.make_string(changed);
  });
}

void strip(const Call& call) {
  map_strings(call, [](std::string_view text) { return borrowed(stripped(text)); });
}

void measure(const Call& call) {
  const bool characters = call.flag("characters");
  map_strings(call, [&](std::string_view text) -> int64_t {
    return std::ssize(text) - (characters ? std::ranges::count_if(text, is_continuation) : 0);
  });
}

void infer_substring(const Node& node, Outputs outputs) {
  infer_map<TENON_DT_STRING>(node, outputs);
  for (const int input : {1, 2}) {
    if (!std::ranges::equal(expect(node, input, {TENON_DT_INT64}).dims(), node.input(0).dims()))
      invalid("the positions and the lengths must have the shape of the strings");
  }
}

void substring(const Call& call) {
  const bool characters = call.flag("characters");
  const int64_t* positions = call.input(1).data<int64_t>();
  const int64_t* lengths = call.input(2).data<int64_t>();
  std::vector<size_t> starts;
  map_strings(call, [&](std::string_view text) {
    starts.clear();
    for (size_t i = 0; characters && i <= text.size(); ++i) {
      if (i == 0 || i == text.size() || !is_continuation(text[i])) starts.push_back(i);
    }
    const int64_t size = characters ? std::ssize(starts) - 1 : std::ssize(text);
    const int64_t position = *positions++;
    const int64_t length = *lengths++;
    if (position < -size || position > size)
      invalid("the position " + std::to_string(position) + " is outside " + quoted(text));
    const int64_t begin = position < 0 ? position + size : position;
    if (!characters) return borrowed(text.substr(begin, length));
    const int64_t end = begin + std::clamp<int64_t>(length, 0, size - begin);
    return borrowed(text.substr(starts[begin], starts[end] - starts[begin]));
  });
}

// What becomes of a character that is not valid.
class ErrorPolicy {
 public:
  explicit ErrorPolicy(const Node& node)
      : errors_(node.text("errors")), replacement_(node.integer("replacement")) {
    if (errors_ != "strict" && errors_ != "replace" && errors_ != "ignore")
      invalid("errors must be strict, replace or ignore, not " + quoted(errors_));
    if (!is_code_point(replacement_))
      invalid("the replacement " + std::to_string(replacement_) + " is not a code point");
  }

  bool is_strict() const { return errors_ == "strict"; }
  bool ignores() const { return errors_ == "ignore"; }
  int32_t replacement() const { return static_cast<int32_t>(replacement_); }

 private:
  std::string_view errors_;
  int64_t replacement_;
};

class Decoder {
 public:
  explicit Decoder(const Node& node) : policy_(node), controls_(node.flag("replace_controls")) {}

  // Calls `visit(code, offset)`.
  template <typename Visit>
  void decode(std::string_view text, const Visit& visit) const {
    for (std::string_view rest = text; !rest.empty();) {
      const int64_t offset = std::ssize(text) - std::ssize(rest);
      const int32_t code = take_character(rest);
      if (code != kNotUtf8 && (code >= ' ' || !controls_)) {
        visit(code, offset);
      } else if (policy_.is_strict()) {
        invalid("byte " + std::to_string(offset) + " of " + quoted(text) + " is not valid");
      } else if (!policy_.ignores()) {
        visit(policy_.replacement(), offset);
      }
    }
  }

 private:
  ErrorPolicy policy_;
  bool controls_;
};

void count_characters(const Call& call) {
  const Decoder decoder(call);
  map_strings(call, [&](std::string_view text) {
    int64_t count = 0;
    decoder.decode(text, [&](int32_t /*code*/, int64_t /*offset*/) { ++count; });
    return count;
  });
}

void infer_decode(const Node& node, Outputs outputs) {
  expect(node, 0, {TENON_DT_STRING});
  outputs[0] = counted(TENON_DT_INT32, node, 1);
  outputs[1] = counted(TENON_DT_INT64, node, 1);
}

void decode(const Call& call) {
  const Decoder decoder(call);
  Filler<int32_t> codes(call.output(0));
  Filler<int64_t> offsets(call.output(1));
  for (const TenonString text : elements(call.input(0))) {
    decoder.decode(view(text), [&](int32_t code, int64_t offset) {
      codes.add(code);
      offsets.add(offset);
    });
  }
  codes.finish();
}

void infer_encode(const Node& node, Outputs outputs) {
  expect(node, 0, {TENON_DT_INT32});
  outputs[0] = shaped(TENON_DT_STRING, expect(node, 1, {TENON_DT_INT64}).dims());
}

void encode(const Call& call) {
  const ErrorPolicy policy(call);
  auto* result = call.output().data<TenonString>();
  std::string text;
  for (const std::span<int32_t> row : rows_of<int32_t>(call)) {
    text.clear();
    for (const int32_t code : row) {
      if (is_code_point(code)) {
        append_character(code, text);
      } else if (policy.is_strict()) {
        invalid(std::to_string(code) + " is not a code point");
      } else if (!policy.ignores()) {
        append_character(policy.replacement(), text);
      }
    }
    *result++ = call.make_string(text);
  }
}

}  // namespace

void add_character_ops(Registrar& registrar) {
  const TenonAttr characters{"characters", TENON_ATTR_BOOL};
  const TenonAttr errors{"errors", TENON_ATTR_STRING};
  const TenonAttr replacement{"replacement", TENON_ATTR_INT};
  const std::vector<TenonAttr> decoding{errors, replacement, {"replace_controls", TENON_ATTR_BOOL}};
  define<infer_map<TENON_DT_STRING>, change_case>(
      registrar, {.name = "tenon.text.ChangeCase",
                  .attrs = {{"upper", TENON_ATTR_BOOL}, {"unicode", TENON_ATTR_BOOL}}});
  define<infer_map<TENON_DT_STRING>, strip>(registrar, {.name = "tenon.text.Strip"});
  define<infer_map<TENON_DT_INT64>, measure>(registrar,
                                             {.name = "tenon.text.Length", .attrs = {characters}});
  define<infer_substring, substring>(
      registrar, {.name = "tenon.text.Substring", .num_inputs = 3, .attrs = {characters}});
  define<infer_map<TENON_DT_INT64>, count_characters>(
      registrar, {.name = "tenon.text.DecodeCounts", .attrs = decoding});
  define<infer_decode, decode>(registrar, {.name = "tenon.text.Decode",
                                           .num_inputs = 2,
                                           .num_outputs = 2,
                                           .size_inputs = 1 << 1,
                                           .attrs = decoding});
  define<infer_encode, encode>(
      registrar, {.name = "tenon.text.Encode", .num_inputs = 2, .attrs = {errors, replacement}});
}

}  // namespace tenon::text
