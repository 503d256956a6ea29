#include <algorithm>
#include <map>

#include "core/devices/registry.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/graph/scanner.h"
#include "core/graph/subgraph.h"
#include "core/graph/text.h"
#include "core/host_memory.h"
#include "core/limits.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

class Parser {
 public:
  Parser(Scanner& in, int64_t text_size, int depth = 0)
      : in_(in), text_size_(text_size), depth_(depth) {}

  std::unique_ptr<Graph> parse() {
    with_context([&] { return cat("line ", in_.line()); },
                 [&] {
                   header();
                   statements();
                   if (in_.peek() != '\0') in_.unexpected("the end of the text");
                 });
    verify(*graph_);
    return std::move(graph_);
  }

 private:
  void header() {
    in_.expect(kGraphTextMagic);
    if (const auto version = scalar<int64_t>(in_.number()); version != kGraphTextVersion) {
      unimplemented("graph text version ", version, "; this build reads version ",
                    kGraphTextVersion);
    }
  }

  void statements() {
    while (!in_.accept("return")) {
      if (in_.accept("input")) {
        input();
      } else if (in_.accept("guard")) {
        guard();
      } else {
        node();
      }
    }
    for (bool more = in_.peek() != '\0' && in_.peek() != '}'; more; more = in_.accept(","))
      graph_->add_output(operand());
  }

  void input() {
    in_.expect("%");
    const std::string name = in_.name();
    in_.expect(":");
    define(name, graph_->add_input(name, type()));
  }

  void guard() {
    Guard guard{Guard::kFixed, dim()};
    if (!in_.accept("fixed")) {
      guard.kind = in_.accept("==") ? Guard::kZero : Guard::kNonNegative;
      if (guard.kind == Guard::kNonNegative) in_.expect(">=");
      guard.dim = guard.dim - dim();
    }
    if (!graph_->assume(guard)) invalid("the guard can never hold");
  }

  void node() {
    std::vector<std::string> names;
    while (in_.accept("%")) {
      names.push_back(in_.name());
      if (!in_.accept(",")) {
        in_.expect("=");
        break;
      }
    }
    const std::string op_name = in_.name();
    const OpDef* found = find_any_op(op_name);
    const OpDef& op = found != nullptr ? *found : op_named(op_name);
    if (op.name == "Input") invalid("inputs are declared with 'input'");
    Values inputs;
    list("(", ")", [&] { inputs.push_back(in_.accept("_") ? Value() : operand()); });
    Attrs attrs;
    if (in_.peek() == '{') list("{", "}", [&] { attribute(op, attrs); });

    graph_->set_sources(names);
    const Values outputs = graph_->add_node(op, inputs, attrs);
    if (outputs.size() != names.size()) invalid(op.name, " has ", outputs.size(), " results");
    for (size_t i = 0; i < outputs.size(); ++i) {
      define(names[i], outputs[i]);
      if (!in_.accept(i == 0 ? ":" : ",")) continue;
      if (const TensorType stated = type(); stated != outputs[i].type()) {
        invalid("the result is ", to_string(outputs[i].type()), ", not ", to_string(stated));
      }
    }
  }

  void define(const std::string& name, Value value) {
    if (!values_.emplace(name, value).second) invalid("%", name, " is defined twice");
  }

  Value operand() {
    if (!in_.accept("%")) return graph_->add_constant(tensor());
    const std::string name = in_.name();
    const auto found = values_.find(name);
    if (found == values_.end()) invalid("%", name, " is not defined");
    return found->second;
  }

  void attribute(const OpDef& op, Attrs& attrs) {
    const std::string name = in_.word();
    const auto attr = std::ranges::find(op.attrs, name, &AttrDef::name);
    if (attr == op.attrs.end()) invalid(op.name, " has no attribute '", name, "'");
    in_.expect("=");
    attrs.set(name,
              std::visit([&](const auto& like) { return AttrValue(value(like)); }, attr->value));
  }

  int64_t value(int64_t /*like*/) { return scalar<int64_t>(in_.number()); }
  double value(double /*like*/) { return scalar<double>(in_.number()); }
  bool value(bool /*like*/) {
    if (in_.accept("true")) return true;
    in_.expect("false");
    return false;
  }
  std::string value(const std::string& /*like*/) { return in_.string(); }
  DType value(DType /*like*/) { return dtype(); }
  Ints value(const Ints& /*like*/) {
    Ints values;
    list("[", "]", [&] { values.push_back(scalar<int64_t>(in_.number())); });
    return values;
  }
  Shape value(const Shape& /*like*/) { return shape(); }
  Tensor value(const Tensor& /*like*/) { return tensor(); }
  Types value(const Types& /*like*/) {
    Types types;
    list("[", "]", [&] { types.push_back(type()); });
    return types;
  }
  SubgraphPtr value(const SubgraphPtr& /*like*/) {
    check_limit(Limit::kSubgraphDepth, depth_ + 1, "the depth of nested subgraphs");
    in_.expect("{");
    Parser inner(in_, text_size_, depth_ + 1);
    inner.statements();
    in_.expect("}");
    verify(*inner.graph_);
    return to_subgraph(std::move(inner.graph_));
  }

  template <typename T>
  static T scalar(std::string_view text) {
    const Tensor cell = scalar_tensor(dtype_of<T>, 0);
    parse_element(cell, 0, text);
    return cell.values<T>()[0];
  }

  template <typename Item>
  void list(std::string_view open, std::string_view close, const Item& item) {
    in_.expect(open);
    if (in_.accept(close)) return;
    do {
      item();
    } while (in_.accept(","));
    in_.expect(close);
  }

  DType dtype() { return unwrap(as_dtype(in_.word())); }

  Shape shape() {
    Shape dims;
    list("[", "]", [&] { dims.push_back(dim()); });
    return dims;
  }

  TensorType type() { return {dtype(), shape()}; }

  Tensor tensor() {
    const TensorType stated = type();
    const Ints dims = evaluate(stated.shape);
    if (in_.peek() == '"') {
      const std::string bytes = in_.string();
      return unwrap(Tensor::from_bytes(stated.dtype, dims, std::as_bytes(std::span(bytes))));
    }
    const int64_t size = element_count(dims);
    if (size > text_size_) invalid("too few values for ", to_string(stated));
    if (stated.dtype == DType::string) {
      std::vector<std::string> texts;
      list("{", "}", [&] { texts.push_back(in_.string()); });
      return unwrap(Tensor::from_values(dims, texts));
    }
    Tensor result = unwrap(Tensor::allocate(stated.dtype, dims));
    int64_t count = 0;
    list("{", "}", [&] {
      if (count == size) invalid("too many values for ", to_string(stated));
      parse_element(result, count++, in_.number());
    });
    if (count < size) invalid("too few values for ", to_string(stated));
    return result;
  }

  Dim dim(int depth = 0) {
    if (depth > Dim::kMaxDepth)
      invalid("a dimension is nested more than ", Dim::kMaxDepth, " deep");
    Dim sum = term(depth, in_.accept("-"));
    while (in_.peek() == '+' || in_.peek() == '-') {
      const bool negative = !in_.accept("+") && in_.accept("-");
      sum = sum + term(depth, negative);
    }
    return sum;
  }

  Dim term(int depth, bool negative) {
    // The sign is read with the digits, because the lowest int64 has no positive twin.
    const std::string sign = negative ? "-" : "";
    Dim product = absl::ascii_isdigit(in_.peek()) ? scalar<int64_t>(sign + in_.word())
                                                  : factor(depth) * (negative ? -1 : 1);
    while (in_.accept("*")) product = product * factor(depth);
    return product;
  }

  Dim factor(int depth) {
    if (absl::ascii_isdigit(in_.peek())) return scalar<int64_t>(in_.word());
    if (in_.accept("$")) return Dim::signed_symbol(in_.name());
    const std::string name = in_.name();
    if (in_.peek() != '(') return Dim::symbol(name);
    Shape args;
    list("(", ")", [&] { args.push_back(dim(depth + 1)); });
    if (args.size() == 2 && name == "div") return floor_div(args[0], args[1]);
    if (args.size() == 2 && name == "min") return min(args[0], args[1]);
    if (args.size() == 2 && name == "max") return max(args[0], args[1]);
    invalid("expected div, min or max of two dimensions, got '", name, "'");
  }

  Scanner& in_;
  int64_t text_size_;
  int depth_;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  std::map<std::string, Value> values_;
};

}  // namespace

std::unique_ptr<Graph> parse_graph(std::string_view text) {
  Scanner in(text);
  return Parser(in, std::ssize(text)).parse();
}

}  // namespace tenon
