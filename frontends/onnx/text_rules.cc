// Strings and tables of labels, over the ops of the text plugin.
#include <algorithm>
#include <unordered_map>

#include "core/elements.h"
#include "core/memory_budget.h"
#include "core/ops/indices.h"
#include "frontends/onnx/labels.h"
#include "frontends/onnx/rules.h"
#include "frontends/rows.h"
#include "frontends/text_ops.h"

namespace tenon::onnx {
namespace {

using Strings = std::vector<std::string>;

Value import_concat(OnnxNode& node) { return join_text({node.input(0), node.input(1)}); }

Value import_full_match(OnnxNode& node) {
  return text_op("Match", {node.input(0), text_constant(node.graph(), node.text("pattern", ""))});
}

Values import_split(OnnxNode& node) {
  const Value x = node.input(0);
  const std::string delimiter = node.text("delimiter", "");
  const Pieces parts = text_pieces("Split", {x, text_constant(node.graph(), delimiter)},
                                   {{"any_byte", false},
                                    {"skip_empty", delimiter.empty()},
                                    {"max_splits", node.integer("maxsplit", -1)}},
                                   node.key());
  const auto [rows, columns] = places_of(flat(parts.counts), parts.total);
  const Value padded =
      scatter_into(zero_like(x), product(x.shape()) * parts.longest,
                   rows * dim_value(node.graph(), parts.longest) + columns, parts.values[0]);
  return {reshape(padded, concatenated(x.shape(), {parts.longest})), parts.counts};
}

Value with_case(Value x, bool upper) {
  return text_op("ChangeCase", {x}, {{"upper", upper}, {"unicode", true}});
}

Value import_normalizer(OnnxNode& node) {
  const Value x = node.input(0);
  if (x.rank() < 1 || x.rank() > 2 || (x.rank() == 2 && !node.graph().assume_equal(x.dim(0), 1)))
    invalid("expected a vector or one row, got ", to_string(x.type()));
  // Only these languages have rules of their own for case.
  const std::string locale = node.text("locale", "");
  if (locale.starts_with("tr") || locale.starts_with("az") || locale.starts_with("lt"))
    unimplemented("the locale '", locale, "' is not supported");
  const std::string action = node.text("case_change_action", "NONE");
  if (action != "NONE" && action != "LOWER" && action != "UPPER")
    invalid("case_change_action cannot be '", action, "'");

  const bool heeds_case = node.flag("is_case_sensitive");
  Value words = flat(x);
  if (const Value stop_words = list_of<std::string>(node, "stopwords")) {
    const auto folded = [&](Value text) { return heeds_case ? text : with_case(text, false); };
    const Value positions = text_op("Find", {folded(words), folded(stop_words)});
    words = gather(words, true_positions(less(positions, zero_like(positions)), node.key()), 0);
  }
  if (action != "NONE") words = with_case(words, action == "UPPER");
  words = pad(words, zero_like(words), {0}, {max(1 - words.dim(0), 0)});
  return reshape(words, with_rank(words.shape(), x.rank()));
}

// Each element of the pool as the position of the last that is equal to it, which Find gives.
template <typename T>
Ints token_numbers(const std::vector<T>& pool) {
  std::unordered_map<T, int64_t> last;
  for (int64_t i = 0; i < std::ssize(pool); ++i) last[pool[i]] = i;
  Ints numbers;
  for (const T& token : pool) numbers.push_back(last.at(token));
  return numbers;
}

// The table that Tally takes, of the n-grams whose lengths are wanted.
Tensor gram_table(OnnxNode& node, const Ints& pool, const Ints& columns) {
  const auto shortest = node.required<int64_t>("min_gram_length");
  const auto longest = node.required<int64_t>("max_gram_length");
  if (shortest < 1 || longest < shortest)
    invalid("n-grams cannot be from ", shortest, " to ", longest, " long");
  auto starts = node.required<Ints>("ngram_counts");
  const int64_t width = 1 + std::min(longest, std::ssize(starts));
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::ranges::is_sorted(starts))
    invalid("ngram_counts must be ascending positions in the pool");
  Ints table;
  size_t gram = 0;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    if ((starts[length] - starts[length - 1]) % length != 0)
      invalid("the pool does not hold a whole number of ", length, "-grams");
    if (length >= shortest && length <= longest) {
      const int64_t rows =
          std::ssize(table) / width + (starts[length] - starts[length - 1]) / length;
      expect_room(rows, 2 * width * sizeof(int64_t));  // for the table and the tensor
    }
    for (int64_t start = starts[length - 1]; start < starts[length]; start += length, ++gram) {
      if (length < shortest || length > longest) continue;
      if (gram >= columns.size()) invalid("ngram_indexes is too short for the pool");
      table.push_back(columns[gram]);
      table.insert(table.end(), pool.begin() + start, pool.begin() + start + length);
      table.resize(table.size() + width - 1 - length, -1);
    }
  }
  return unwrap(Tensor::from_values({std::ssize(table) / width, width}, table));
}

Value import_tf_idf(OnnxNode& node) {
  Value x = node.input(0);
  if (x.rank() > 2) invalid("expected a vector or a matrix, got ", to_string(x.type()));
  if (is_integer(x.dtype())) x = cast(x, DType::int64);
  const bool is_text = x.dtype() == DType::string;
  const Ints pool = is_text ? token_numbers(node.required<Strings>("pool_strings"))
                            : token_numbers(node.required<Ints>("pool_int64s"));
  const Value keys =
      is_text ? list_of<std::string>(node, "pool_strings") : list_of<int64_t>(node, "pool_int64s");
  const auto columns = node.required<Ints>("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0 || std::ranges::max(columns) >= kMaxElements)
    invalid("ngram_indexes must hold positions in the result");
  const int64_t count = std::ranges::max(columns) + 1;

  const Value tokens = text_op("Find", {reshape(x, with_rank(x.shape(), 2)), keys});
  Value y = text_op("Tally", {tokens, node.graph().add_constant(gram_table(node, pool, columns))},
                    {{"columns", count}, {"max_skip", node.required<int64_t>("max_skip_count")}});
  const auto mode = node.required<std::string>("mode");
  if (mode != "TF" && mode != "IDF" && mode != "TFIDF") invalid("the mode cannot be '", mode, "'");
  if (mode == "IDF") y = minimum(y, scalar_like(y, 1));
  // Weights go by column, as in ONNX's reference and in ONNX Runtime.
  if (const Value weights = list_of<double>(node, "weights"); weights && mode != "TF") {
    if (weights.dim(0).value() < count) invalid("expected ", count, " weights");
    y = y * slice_axis(weights, 0, 0, count);
  }
  return x.rank() == 2 ? y : flat(y);
}

// The same as `look_up` for floats, of which NaN matches NaN.
Value look_up_float(Value x, Value keys, Value values, Value otherwise) {
  expect_dtype({x, keys}, Domain::kFloats);
  const Value hits = matches(reshape(x, concatenated(x.shape(), {1})), keys);
  const Value places = iota(x.graph(), keys.dim(0)) + 1;
  const Value last = reduce(select(hits, places, zero_like(places)), "max", {x.rank()});
  const Value table = emit("Concat", {reshape(otherwise, {1}), values}, {{"axis", 0}});
  return gather(table, reshape(maximum(last, zero_like(last)), x.shape()), 0);
}

Value label(Value x, Value keys, Value values, Value otherwise) {
  if (!keys || keys.rank() != 1) invalid("expected a list of keys");
  if (!values) invalid("expected a list of values");
  expect_shape(values, "values", keys.shape());
  return (is_floating(x.dtype()) ? look_up_float : look_up)(x, keys, values,
                                                            reshape(otherwise, {}));
}

// The default for results of `dtype`. Those for other types mean nothing.
Value default_label(OnnxNode& node, DType dtype) {
  Graph& graph = node.graph();
  const std::string text = node.text("default_string", "_Unused");
  const int64_t integer = node.integer("default_int64", -1);
  const double real = node.real("default_float", -0.0F);
  if (dtype == DType::string) return text_constant(graph, text);
  if (is_floating(dtype)) return graph.add_constant(scalar_tensor(dtype, real));
  return cast(dim_value(graph, integer), dtype);
}

Value import_label_encoder(OnnxNode& node) {
  if (node.opset() < 2) unimplemented("the form before version 2 is not supported");
  const auto list = [&](const std::string& role) {
    if (const auto tensor = node.find<Tensor>(role + "_tensor"))
      return node.graph().add_constant(*tensor);
    if (const Value texts = list_of<std::string>(node, role + "_strings")) return texts;
    if (const Value integers = list_of<int64_t>(node, role + "_int64s")) return integers;
    if (const Value reals = list_of<double>(node, role + "_floats")) return reals;
    invalid("the ", role, " are missing");
  };
  const Value values = list("values");
  Value otherwise = default_label(node, values.dtype());
  if (const auto tensor = node.find<Tensor>("default_tensor"))
    otherwise = node.graph().add_constant(*tensor);
  return label(node.input(0), list("keys"), values, otherwise);
}

Value import_category_mapper(OnnxNode& node) {
  const Value x = node.input(0);
  const Value texts = list_of<std::string>(node, "cats_strings");
  const Value integers = list_of<int64_t>(node, "cats_int64s");
  if (x.dtype() == DType::string)
    return label(x, texts, integers, default_label(node, DType::int64));
  return label(x, integers, texts, default_label(node, DType::string));
}

}  // namespace

RuleTable text_rules() {
  return {
      {"RegexFullMatch", import_full_match},
      {"StringConcat", import_concat},
      {"StringNormalizer", import_normalizer},
      {"StringSplit", import_split},
      {"TfIdfVectorizer", import_tf_idf},
      {"ai.onnx.ml.CategoryMapper", import_category_mapper},
      {"ai.onnx.ml.LabelEncoder", import_label_encoder},
  };
}

}  // namespace tenon::onnx
