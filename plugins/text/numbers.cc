// Numbers as text and back, whatever the locale.
#include <algorithm>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "plugins/text/definitions.h"

namespace tenon::text {
namespace {

constexpr int64_t kMaxDigits = int64_t{1} << 20;
// A double has at most 309 digits before its point.
constexpr size_t kRoomBesidePrecision = 320;

Operand expect_printable(const Node& node) {
  return expect(
      node, 0, {TENON_DT_FLOAT, TENON_DT_DOUBLE, TENON_DT_INT64, TENON_DT_UINT64, TENON_DT_STRING});
}

template <typename Visit>
void visit_printable(const Operand& x, const Visit& visit) {
  if (x.dtype() == TENON_DT_FLOAT) return visit(elements<float>(x));
  if (x.dtype() == TENON_DT_DOUBLE) return visit(elements<double>(x));
  if (x.dtype() == TENON_DT_INT64) return visit(elements<int64_t>(x));
  if (x.dtype() == TENON_DT_UINT64) return visit(elements<uint64_t>(x));
  visit(elements(x));
}

std::string print_real(double value, std::chars_format format, int precision) {
  std::string text(kRoomBesidePrecision + precision, '\0');
  char* const begin = text.data();
  text.resize(std::to_chars(begin, begin + text.size(), value, format, precision).ptr - begin);
  return text;
}

template <typename T>
std::optional<T> parse(std::string_view text) {
  text = stripped(text);
  if (text.empty()) return std::nullopt;
  T value{};
  if constexpr (std::is_integral_v<T>) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end()) return std::nullopt;
  } else {
    // Unlike from_chars, these read hexadecimal, and round what is out of range.
    static auto* const c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::string closed(text);
    char* end = nullptr;
    if constexpr (std::is_same_v<T, float>) {
      value = strtof_l(closed.c_str(), &end, c_locale);
    } else {
      value = strtod_l(closed.c_str(), &end, c_locale);
    }
    if (end != closed.c_str() + closed.size()) return std::nullopt;
  }
  return value;
}

// ---- Print: as printf does ----

std::chars_format notation_of(const Node& node) {
  const std::string_view notation = node.text("notation");
  if (notation == "f") return std::chars_format::fixed;
  if (notation == "e") return std::chars_format::scientific;
  if (notation != "g") invalid("the notation must be f, e or g, not " + quoted(notation));
  return std::chars_format::general;
}

void infer_print(const Node& node, Outputs outputs) {
  outputs[0] = shaped(TENON_DT_STRING, expect_printable(node).dims());
  notation_of(node);
  const std::string_view flag = node.text("flag");
  if (flag.size() > 1 || flag.find_first_not_of(" +-0") != std::string_view::npos)
    invalid("the flag must be empty or one of ' ', '+', '-' and '0', not " + quoted(flag));
  if (std::max(node.integer("width"), node.integer("precision")) > kMaxDigits)
    invalid("the width and the precision must be at most " + std::to_string(kMaxDigits));
}

void print(const Call& call) {
  const std::chars_format notation = notation_of(call);
  const int precision =
      static_cast<int>(call.integer("precision") < 0 ? 6 : call.integer("precision"));
  const int64_t width = std::max<int64_t>(call.integer("width"), 0);
  const std::string_view flag = call.text("flag");
  auto* result = call.output().data<TenonString>();
  visit_printable(call.input(0), [&]<typename T>(std::span<T> values) {
    for (const T value : values) {
      std::string text;
      bool has_digits = std::is_integral_v<T>;
      if constexpr (std::is_floating_point_v<T>) {
        text = print_real(value, notation, precision);
        has_digits = std::isfinite(value);
      } else if constexpr (std::is_integral_v<T>) {
        text = std::to_string(value);
      } else {
        text = view(value);
      }
      if (std::is_signed_v<T> && (flag == "+" || flag == " ") && !text.starts_with('-'))
        text.insert(0, flag);
      const int64_t room = std::max<int64_t>(width - std::ssize(text), 0);
      if (flag == "0" && has_digits) {
        text.insert(text.starts_with('-') ? 1 : 0, room, '0');
      } else {
        text.insert(flag == "-" ? text.size() : 0, room, ' ');
      }
      *result++ = call.make_string(text);
    }
  });
}

// ---- Summarize: as tf.print does ----

// The type's usual digits, or all that it needs if those do not read back.
template <std::floating_point T>
std::string element_text(T value) {
  if (std::isnan(value)) return "nan";
  using Limits = std::numeric_limits<T>;
  const std::string text = print_real(value, std::chars_format::general, Limits::digits10);
  return parse<T>(text) == value
             ? text
             : print_real(value, std::chars_format::general, Limits::max_digits10);
}

std::string element_text(std::integral auto value) { return std::to_string(value); }

// With C's escapes, but for the bytes of UTF-8.
std::string element_text(TenonString value) {
  constexpr std::string_view kEscaped = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string text = "\"";
  for (const char byte : view(value)) {
    if (const size_t position = kEscaped.find(byte); position != std::string_view::npos) {
      text += {'\\', kLetters[position]};
    } else if (static_cast<uint8_t>(byte) < ' ' || byte == '\x7f') {
      text += '\\';
      for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + (byte >> shift & 7));
    } else {
      text += byte;
    }
  }
  return text + '"';
}

// The part of `x` at `values` that spans the axes from `axis` on.
template <typename T>
void append_part(const Operand& x, const T* values, int axis, int64_t edge, std::string& text) {
  if (axis == x.rank()) {
    text += element_text(*values);
    return;
  }
  const int inner = x.rank() - axis - 1;
  const std::string gap = inner == 0 ? " " : std::string(inner, '\n') + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < x.dim(axis); ++i) {
    const bool is_left_out = i >= edge && i < x.dim(axis) - edge;
    if (i > 0 || is_left_out) text += gap;
    if (is_left_out) {
      text += "...";
      i = x.dim(axis) - edge - 1;
    } else {
      append_part(x, values + i * x.strides()[axis], axis + 1, edge, text);
    }
  }
  text += ']';
}

void infer_summarize(const Node& node, Outputs outputs) {
  expect_printable(node);
  outputs[0] = shaped(TENON_DT_STRING, {});
}

void summarize(const Call& call) {
  const Operand x = call.input(0);
  const int64_t edge =
      call.integer("edge") < 0 ? x.size() : std::min(call.integer("edge"), x.size());
  std::string text;
  visit_printable(x, [&](auto values) { append_part(x, values.data(), 0, edge, text); });
  *call.output().data<TenonString>() = call.make_string(x.rank() == 0 && edge == 0 ? "..." : text);
}

// ---- Parse ----

template <typename Visit>
void visit_parsed_type(const Node& node, const Visit& visit) {
  const int64_t to = node.integer("to");
  if (to == TENON_DT_FLOAT) return visit(float{}, "float32");
  if (to == TENON_DT_DOUBLE) return visit(double{}, "float64");
  if (to == TENON_DT_INT32) return visit(int32_t{}, "int32");
  if (to == TENON_DT_INT64) return visit(int64_t{}, "int64");
  if (to == TENON_DT_UINT32) return visit(uint32_t{}, "uint32");
  if (to == TENON_DT_UINT64) return visit(uint64_t{}, "uint64");
  invalid("the result must be a float or an integer of 32 or 64 bits");
}

void infer_parse(const Node& node, Outputs outputs) {
  infer_map<TENON_DT_INVALID>(node, outputs);
  visit_parsed_type(node, [&](auto /*zero*/, const char* /*name*/) {
    outputs[0].dtype = static_cast<TenonDType>(node.integer("to"));
  });
}

void parse_all(const Call& call) {
  visit_parsed_type(call, [&]<typename T>(T /*zero*/, const char* name) {
    map_strings(call, [&](std::string_view text) {
      if (const std::optional<T> value = parse<T>(text)) return *value;
      invalid(quoted(text) + " is not a number of type " + name);
    });
  });
}

}  // namespace

void add_number_ops(Registrar& registrar) {
  define<infer_print, print>(registrar, {.name = "tenon.text.Print",
                                         .attrs = {{"notation", TENON_ATTR_STRING},
                                                   {"precision", TENON_ATTR_INT},
                                                   {"width", TENON_ATTR_INT},
                                                   {"flag", TENON_ATTR_STRING}}});
  define<infer_summarize, summarize>(
      registrar, {.name = "tenon.text.Summarize", .attrs = {{"edge", TENON_ATTR_INT}}});
  define<infer_parse, parse_all>(registrar,
                                 {.name = "tenon.text.Parse", .attrs = {{"to", TENON_ATTR_TYPE}}});
}

}  // namespace tenon::text
