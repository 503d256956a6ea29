// The typed graph: a list of nodes in which each comes after those that it reads.
//
// A graph only grows. Adding a node checks it and infers its types, so a graph is valid at every
// moment; passes make a new graph from an old one. Functions here throw Error on bad input.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/attrs.h"
#include "core/graph/type.h"

namespace tenon {

class Graph;
struct Node;
struct OpDef;

// A result of a node. A default Value stands for an optional input that is absent.
class Value {
 public:
  Value() = default;
  Value(const Node* node, int index) : node_(node), index_(index) {}

  explicit operator bool() const { return node_ != nullptr; }
  friend bool operator==(const Value&, const Value&) = default;

  const Node& node() const { return *node_; }
  Graph& graph() const;
  int index() const { return index_; }
  // Numbers the values of a graph from 0.
  int id() const;

  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int64_t rank() const { return std::ssize(shape()); }
  // A negative axis counts from the end.
  const Dim& dim(int64_t axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }

  // Whether the prologue computes it, once, rather than each run.
  bool is_constant() const;
  // Whether `op` makes it.
  bool is(std::string_view op) const;

 private:
  const Node* node_ = nullptr;
  int index_ = 0;
};

using Values = std::vector<Value>;

// The names of the nodes in the user's model that a node stands for.
using Sources = std::vector<std::string>;

struct Node {
  Graph* graph = nullptr;
  const OpDef* op = nullptr;
  Values inputs;
  Attrs attrs;  // complete, and in the order of the op's definition
  std::vector<TensorType> types;
  Sources sources;
  int first_value_id = 0;
  bool is_constant = false;

  Value output(int index = 0) const { return {this, index}; }
  Values outputs() const;
  template <typename T>
  const T& attr(std::string_view name) const {
    return attrs.get<T>(name);
  }
};

// Such as "node 'conv1' (Conv)".
std::string describe(const Node& node);

// Something assumed about the symbols while the graph was built. Where a guard does not hold, the
// program is traced again with the guard's symbols fixed to the values that they had.
struct Guard {
  enum Kind {
    kZero,
    kNonNegative,
    kFixed,   // never holds: the trace could not go on without the value of `dim`
    kTested,  // `test` decides, and `dim` only names the symbols that it reads
  };

  bool holds(const SymbolValues& values) const;

  Kind kind;
  Dim dim;
  // Only a type rule made it, so adding the same nodes to another graph makes it again if need be.
  bool is_implied = false;
  std::function<bool(const SymbolValues&)> test;
  std::string test_key;  // tells tests apart
  // Set by Graph::choose: `dim` is something less this number. If the guard fails no symbol is
  // fixed, and the next trace chooses the value that the thing had.
  std::optional<int64_t> chosen;
};

// Thrown by Graph::fixed to end a trace early. It is no error, and no std::exception.
struct TraceNeedsValues {};

// What a trace may use besides its inputs.
struct TraceContext {
  // The symbols that this trace is specialised on.
  SymbolValues fixed;
  // Computes a constant value, or gives no tensor if it rests on a guaranteed input. Optional.
  std::function<Tensor(Value)> evaluate;
  // Whether someone will catch TraceNeedsValues, and trace again.
  bool can_retrace = false;
  // Whether each symbol must be fixed as soon as it is defined.
  bool static_shapes = false;
  // What earlier runs have shown, to be tried in place of a first guess. Every run checks them.
  SymbolValues choices;
  // In how many sketches of subgraphs this trace is.
  int sketch_depth = 0;
};

class Graph {
 public:
  explicit Graph(TraceContext context = {}) : context_(std::move(context)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  const TraceContext& context() const { return context_; }
  const std::deque<Node>& nodes() const { return nodes_; }
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return outputs_; }
  const std::vector<Guard>& guards() const { return guards_; }
  int num_values() const { return num_values_; }

  // Each dimension must be a constant or one symbol.
  Value add_input(const std::string& name, const TensorType& type);
  void add_output(Value value) { outputs_.push_back(value); }

  // Adds a node. Integer arithmetic on shapes is done here and now, so the result may be made by
  // another op than the one asked for.
  Values add_node(const OpDef& op, Values inputs, const Attrs& attrs);
  // The same for an op with one result.
  Value add(std::string_view op, Values inputs, const Attrs& attrs = {});
  Value add_constant(const Tensor& tensor);
  // A small tensor of integers that are known once the symbols are.
  Value add_sizes(const TensorType& type, const Shape& values);

  // What the nodes added from now on stand for.
  const Sources& sources() const { return sources_; }
  void set_sources(Sources sources) { sources_ = std::move(sources); }

  // These return false if the condition cannot hold. Otherwise they assume it, under a guard
  // unless it can be proved.
  [[nodiscard]] bool assume(const Guard& guard);
  [[nodiscard]] bool assume_equal(const Dim& a, const Dim& b);
  [[nodiscard]] bool assume_at_most(const Dim& a, const Dim& b);

  // The elements of a small integer tensor, as dimensions. Those that depend on data become fresh
  // symbols. `key` must identify this read each time that the program is traced.
  Shape read_sizes(Value value, const std::string& key);
  // The values of dimensions on which the very form of the graph depends. If any is symbolic this
  // throws TraceNeedsValues, and the program is traced again once a run has shown them.
  Ints fixed(const Shape& dims);
  // The same where there is another way on: this does nothing unless the context can retrace.
  void prefer_fixed(const Shape& dims);
  // A value for a dimension that takes few, such as a condition. There is one trace for each value
  // that it takes, whatever those of its symbols.
  int64_t choose(const Dim& dim, int64_t guess);

 private:
  bool runs_in_prologue(const Node& node);
  bool fit_in_int32(const Shape& values);
  void limit_complexity(const Shape& dims);

  TraceContext context_;
  std::deque<Node> nodes_;
  Values inputs_;
  Values outputs_;
  std::vector<Guard> guards_;
  std::map<std::string, size_t> guard_positions_;
  bool is_inferring_ = false;
  Sources sources_;
  int num_values_ = 0;
  int64_t prologue_growth_ = 0;
};

// The tensor behind a Constant that is small enough for rules to read.
const Tensor* literal(Value value);
// The number in a literal of one element.
std::optional<double> scalar_literal(Value value);
// The elements of a small int32, int64 or bool tensor, if they follow from the symbols alone.
std::optional<Shape> known_sizes(Value value);

inline Graph& Value::graph() const { return *node_->graph; }
inline int Value::id() const { return node_->first_value_id + index_; }
inline const TensorType& Value::type() const { return node_->types[index_]; }
inline bool Value::is_constant() const { return node_->is_constant; }

}  // namespace tenon
