// String ops, over those of the text plugin.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/ops/indices.h"
#include "frontends/rows.h"
#include "frontends/tensorflow/operands.h"
#include "frontends/tensorflow/ragged.h"
#include "frontends/tensorflow/rules.h"
#include "frontends/text_ops.h"

namespace tenon::tensorflow {
namespace {

Value text_attribute(TfNode& node, const std::string& name) {
  return text_constant(node.graph(), node.required<std::string>(name));
}

Rule change_case(bool upper) {
  return [upper](TfNode& node) {
    const std::string encoding = node.text("encoding", "");
    if (!encoding.empty() && encoding != "utf-8")
      invalid("the encoding must be empty or utf-8, not '", encoding, "'");
    return text_op("ChangeCase", {node.input(0)},
                   {{"upper", upper}, {"unicode", !encoding.empty()}});
  };
}

Value import_replace(TfNode& node) {
  const bool is_static = node.op() == "StaticRegexReplace";
  return text_op("Replace",
                 {node.input(0), is_static ? text_attribute(node, "pattern") : node.input(1),
                  is_static ? text_attribute(node, "rewrite") : node.input(2)},
                 {{"all", node.flag("replace_global", true)}});
}

Value import_full_match(TfNode& node) {
  const bool is_static = node.op() == "StaticRegexFullMatch";
  return text_op("Match",
                 {node.input(0), is_static ? text_attribute(node, "pattern") : node.input(1)});
}

// The result is a sparse matrix.
Values import_split(TfNode& node) {
  const Value x = node.input(0);
  expect_rank(x, "the input", 1);
  const bool is_first = node.op() == "StringSplit";
  const Pieces parts = text_pieces("Split", {x, node.input(1)},
                                   {{"any_byte", is_first},
                                    {"skip_empty", is_first && node.flag("skip_empty", true)},
                                    {"max_splits", is_first ? -1 : node.integer("maxsplit", -1)}},
                                   node.key());
  const auto [rows, columns] = places_of(parts.counts, parts.total);
  return {side_by_side({rows, columns}), parts.values[0],
          node.graph().add_sizes({DType::int64, {2}}, {x.dim(0), parts.longest})};
}

Value import_join(TfNode& node) {
  const Values parts = node.any_inputs();
  if (parts.empty()) return text_constant(node.graph(), "");
  const Value model = *std::ranges::max_element(parts, {}, &Value::rank);
  for (const Value part : parts) {
    if (part.rank() > 0) expect_shape(part, "each input that is no scalar", model.shape());
  }
  return join_text(parts, node.text("separator", ""));
}

// The first of the axes varies fastest.
Value import_reduce_join(TfNode& node) {
  const Value x = node.input(0);
  const Ints axes = node.ints(1);
  for (const int64_t axis : axes) {
    if (axis < -x.rank() || axis >= x.rank())
      fail(StatusCode::kOutOfRange, "axis ", axis, " is out of range for rank ", x.rank());
  }
  const Ints sorted = normalize_axes(axes, x.rank());
  Ints perm;
  Shape kept = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(sorted, axis) == 0) perm.push_back(axis);
  }
  Dim length = 1;
  for (size_t i = axes.size(); i-- > 0;) {
    perm.push_back(normalize_axis(axes[i], x.rank()));
    length = length * std::exchange(kept[perm.back()], 1);
  }
  const Shape shape = node.flag("keep_dims") ? kept : without_axes(x.shape(), sorted);
  return text_op("Join", {transpose(x, perm), broadcast(dim_value(node.graph(), length), shape)},
                 {{"separator", node.text("separator", "")}});
}

Value import_segment_join(TfNode& node) {
  const Value x = node.input(0);
  const Value segments = cast(node.input(1), DType::int64);
  const Dim count = count_input(node, 2, "num_segments");
  expect_rank_at_least(x, std::max<int64_t>(segments.rank(), 1));
  expect_shape(segments, "segment_ids", subshape(x.shape(), 0, segments.rank()));
  const Shape inner = subshape(x.shape(), segments.rank(), x.rank());
  const Value order = emit("ArgSort", {flat(segments)}, {{"axis", 0}, {"descending", false}});
  const Value sorted = gather(reshape(x, {order.dim(0), product(inner)}), order, 0);
  const Value lengths = broadcast(lengths_of(flat(segments), count), {product(inner), count});
  const Value joined = text_op("Join", {transpose(sorted, {1, 0}), lengths},
                               {{"separator", node.text("separator", "")}});
  return reshape(transpose(joined, {1, 0}), concatenated({count}, inner));
}

Value import_strip(TfNode& node) { return text_op("Strip", {node.input(0)}); }

Attrs unit_of(TfNode& node) {
  const std::string unit = node.text("unit", "BYTE");
  if (unit != "BYTE" && unit != "UTF8_CHAR") invalid("the unit cannot be '", unit, "'");
  return {{"characters", unit == "UTF8_CHAR"}};
}

Value import_length(TfNode& node) {
  return cast(text_op("Length", {node.input(0)}, unit_of(node)), DType::int32);
}

Value import_substr(TfNode& node) {
  const Value x = node.input(0);
  expect_dtype(node.inputs(1), Domain::kIntegers);
  expect_shape(node.input(2), "len", node.input(1).shape());
  const Shape shape = broadcast_shapes(node.graph(), x.shape(), node.input(1).shape());
  const auto spread = [&](Value numbers) { return broadcast(cast(numbers, DType::int64), shape); };
  return text_op("Substring", {broadcast(x, shape), spread(node.input(1)), spread(node.input(2))},
                 unit_of(node));
}

// In one of the types that Print and Summarize take, which holds all its values.
Value printable(Value x) {
  if (x.dtype() == DType::string || x.dtype() == DType::uint64) return x;
  if (is_floating(x.dtype())) return widened(x);
  if (!is_integer(x.dtype()) && x.dtype() != DType::bool_)
    unimplemented("printing ", name(x.dtype()), " is not supported");
  return cast(x, DType::int64);
}

Value import_as_string(TfNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  const bool is_complex = info(x.dtype()).kind == DTypeClass::kComplex;
  const int64_t precision = node.integer("precision", -1);
  const bool scientific = node.flag("scientific");
  const bool shortest = node.flag("shortest");
  const std::string fill = node.text("fill", "");
  if (scientific && shortest) invalid("scientific and shortest cannot both be set");
  if ((scientific || shortest || precision >= 0) && !is_floating(x.dtype()) && !is_complex &&
      x.dtype() != DType::string)
    invalid(name(x.dtype()), " has no precision or notation");
  if (fill == "#") unimplemented("the fill '#' is not supported");
  const Attrs attrs{{"notation", shortest ? "g" : (scientific ? "e" : "f")},
                    {"precision", precision},
                    {"width", node.integer("width", -1)},
                    {"flag", fill}};
  const auto print = [&](Value part) { return text_op("Print", {printable(part)}, attrs); };
  if (is_complex) {
    return join_text({text_constant(graph, "("), print(cast(x, real_dtype(x.dtype()))),
                      text_constant(graph, ","), print(emit("Imag", {x})),
                      text_constant(graph, ")")});
  }
  if (x.dtype() != DType::bool_) return print(x);
  const Value words = select(x, text_constant(graph, "true"), text_constant(graph, "false"));
  return text_op("Print", {words}, attrs.with({{"width", -1}}));
}

Value import_to_number(TfNode& node) {
  return text_op("Parse", {node.input(0)}, {{"to", node.dtype("out_type", DType::float32)}});
}

Value import_format(TfNode& node) {
  const std::string placeholder = node.text("placeholder", "%s");
  const Strings texts = absl::StrSplit(node.text("template", "%s"), placeholder);
  if (std::ssize(texts) != node.num_inputs() + 1)
    invalid("the template has ", texts.size() - 1, " placeholders for ", node.num_inputs(),
            " inputs");
  const Attrs attrs{{"edge", node.integer("summarize", 3)}};
  Values parts = {text_constant(node.graph(), texts[0])};
  for (int64_t i = 0; i < node.num_inputs(); ++i) {
    parts.push_back(text_op("Summarize", {printable(node.input(i))}, attrs));
    parts.push_back(text_constant(node.graph(), texts[i + 1]));
  }
  return join_text(parts);
}

Values import_ngrams(TfNode& node) {
  const Value x = node.input(0);
  const Value splits = node.input(1);
  expect_rank(x, "the input", 1);
  const Pieces ngrams =
      text_pieces("NGrams", {x, row_lengths(node, splits, x.dim(0))},
                  {{"widths", node.required<Ints>("ngram_widths")},
                   {"padding", node.required<int64_t>("pad_width")},
                   {"keep_short", node.required<bool>("preserve_short_sequences")},
                   {"left", node.required<std::string>("left_pad")},
                   {"right", node.required<std::string>("right_pad")},
                   {"separator", node.required<std::string>("separator")}},
                  node.key());
  return {ngrams.values[0], cast(splits_of(ngrams.counts), splits.dtype())};
}

Value import_hash(TfNode& node) {
  return text_op("Hash", {node.input(0)}, {{"buckets", node.required<int64_t>("num_buckets")}});
}

Attrs coding_of(TfNode& node, const std::string& attribute) {
  const std::string encoding = absl::AsciiStrToUpper(node.required<std::string>(attribute));
  if (encoding != "UTF-8" && encoding != "UTF8")
    unimplemented("the encoding ", encoding, " is not supported, only UTF-8");
  return {{"errors", node.text("errors", "replace")},
          {"replacement", node.integer("replacement_char", 0xfffd)}};
}

Values import_decode(TfNode& node) {
  const Attrs attrs = coding_of(node, "input_encoding")
                          .with({{"replace_controls", node.flag("replace_control_characters")}});
  const Pieces codes = text_pieces("Decode", {flat(node.input(0))}, attrs, node.key());
  Values results = {cast(splits_of(codes.counts), node.dtype("Tsplits", DType::int64)),
                    codes.values[0]};
  if (node.op() == "UnicodeDecodeWithOffsets") results.push_back(codes.values[1]);
  return results;
}

Value import_encode(TfNode& node) {
  const Value codes = node.input(0);
  expect_rank(codes, "the input", 1);
  return text_op("Encode", {codes, row_lengths(node, node.input(1), codes.dim(0))},
                 coding_of(node, "output_encoding"));
}

}  // namespace

RuleTable string_rules() {
  const Strings sparse = {"indices", "values", "shape"};
  return {
      {"AsString", import_as_string},
      {"ReduceJoin", import_reduce_join},
      {"RegexFullMatch", import_full_match},
      {"RegexReplace", import_replace},
      {"StaticRegexFullMatch", import_full_match},
      {"StaticRegexReplace", import_replace},
      {"StringFormat", import_format},
      {"StringJoin", import_join},
      {"StringLength", import_length},
      {"StringLower", change_case(false)},
      {"StringNGrams", {import_ngrams, {"ngrams", "ngrams_splits"}}},
      {"StringSplit", {import_split, sparse}},
      {"StringSplitV2", {import_split, sparse}},
      {"StringStrip", import_strip},
      {"StringToHashBucketFast", import_hash},
      {"StringToNumber", import_to_number},
      {"StringUpper", change_case(true)},
      {"Substr", import_substr},
      {"UnicodeDecode", {import_decode, {"row_splits", "char_values"}}},
      {"UnicodeDecodeWithOffsets",
       {import_decode, {"row_splits", "char_values", "char_to_byte_starts"}}},
      {"UnicodeEncode", import_encode},
      {"UnsortedSegmentJoin", import_segment_join},
  };
}

}  // namespace tenon::tensorflow
