// Importer rules: each turns one TensorFlow op into the core's ops.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <utility>

#include "core/error.h"
#include "core/graph/graph.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"
#include "frontends/tensorflow/proto.h"

namespace tenon::tensorflow {

class Scope;
struct Step;

// What a handle refers to, such as a lookup table. It belongs to the session, and is known while
// the model is traced: a handle is a constant that never reaches a kernel.
//
// The rule of an op that fills one, such as LookupTableImportV2, does so there and then, from
// `TfNode::constant`. That happens at load, for the init op and the checkpoint, and may be repeated
// with the same values. Any number of threads may trace at once.
class Resource : public Object {};

// A node as its rule sees it. Whatever the rule does not ask for is refused afterwards, so an
// attribute or input that it does not know can never be ignored. A rule need not read:
//   - attributes that start with '_', and `N`;
//   - an attribute such as `T` or `Tidx`, whose types are those of some input or result.
//
// Files leave out attributes that have their default values, so each rule supplies TensorFlow's.
class TfNode {
 public:
  TfNode(const Step& step, Scope& scope, Values inputs);

  const std::string& op() const { return def_.op; }
  const NodeDef& def() const { return def_; }
  const Step& step() const { return step_; }
  Graph& graph() const { return graph_; }
  Scope& scope() const { return scope_; }
  // Inputs that are lists are flattened, and control inputs do not count.
  int64_t num_inputs() const { return std::ssize(inputs_); }

  // Throws if there is no such input.
  Value input(size_t index);
  // Those from `begin` up to `end`, or to the last. There must be at least one.
  Values inputs(size_t begin = 0, std::optional<size_t> end = std::nullopt);
  // For a list that may be empty.
  Values any_inputs(size_t begin = 0) { return begin < inputs_.size() ? inputs(begin) : Values(); }
  // The elements of an integer input, as dimensions.
  Shape sizes(size_t index);
  // The same where the values must be known now, such as axes.
  Ints ints(size_t index);
  // The same for an input of one element.
  int64_t scalar(size_t index);
  // The value of an input of any type, computed now. UNIMPLEMENTED unless it is constant.
  Tensor constant(size_t index);

  // `T` is one of the types of Attribute, or Tensor.
  template <typename T>
  std::optional<T> find(const std::string& name) {
    const Attribute* attribute = read(name);
    if (attribute == nullptr) return std::nullopt;
    if constexpr (std::is_same_v<T, Tensor>) {
      if (const auto* value = std::get_if<TensorProto>(attribute)) return value->get();
    } else {
      if (const T* value = std::get_if<T>(attribute)) return *value;
      if constexpr (requires { typename T::allocator_type; } && !std::is_same_v<T, std::string>) {
        if (std::holds_alternative<EmptyList>(*attribute)) return T();
      }
    }
    invalid("the attribute '", name, "' has the wrong type");
  }
  template <typename T>
  T required(const std::string& name) {
    if (std::optional<T> value = find<T>(name)) return *std::move(value);
    invalid("the attribute '", name, "' is missing");
  }
  int64_t integer(const std::string& name, int64_t otherwise) {
    return find<int64_t>(name).value_or(otherwise);
  }
  bool flag(const std::string& name, bool otherwise = false) {
    return find<bool>(name).value_or(otherwise);
  }
  // TensorFlow keeps these as float32, defaults included.
  double real(const std::string& name, float otherwise) {
    return find<double>(name).value_or(otherwise);
  }
  std::string text(const std::string& name, const std::string& otherwise) {
    return find<std::string>(name).value_or(otherwise);
  }
  Ints list(const std::string& name, const Ints& otherwise = {}) {
    return find<Ints>(name).value_or(otherwise);
  }
  // Never a _REF form. Without `otherwise` the attribute is required.
  DType dtype(const std::string& name, DType otherwise = DType::invalid);
  // For an attribute that cannot change the result of inference.
  void ignore(const std::string& name) { read(name); }

  // The same each time that the model is traced, and no other node's. `label` tells the keys of one
  // node apart.
  std::string key(const std::string& label = "") const;
  // Graph::read_sizes, for a value that the rule has computed.
  Shape read_sizes(Value value, const std::string& label) const {
    return graph_.read_sizes(value, key(label));
  }
  // Makes the run fail with INVALID_ARGUMENT unless every element of a bool tensor is true. It
  // waits for the device, so it is for checks that no kernel makes and that shapes cannot.
  void require(Value condition, const std::string& message) const;

  // The handle of the resource that this node stands for, which `make` gives if the session has
  // none of that name. It reads `container`, `shared_name` and `use_node_name_sharing`.
  Value handle(const std::function<std::shared_ptr<Resource>()>& make);
  // What an input is the handle of.
  template <typename T>
  std::shared_ptr<T> resource(size_t index) {
    if (auto found = std::dynamic_pointer_cast<T>(any_resource(index))) return found;
    invalid("input ", index, " is not a handle of the kind that the op takes");
  }

  void refuse_unread(const Values& results) const;

 private:
  const Attribute* read(const std::string& name);
  std::shared_ptr<Resource> any_resource(size_t index);

  const Step& step_;
  const NodeDef& def_;
  Scope& scope_;
  Graph& graph_;
  Values inputs_;
  std::set<size_t> read_inputs_;
  std::set<std::string> read_attributes_;
};

// What a rule returns: any number of values, with lists flattened. It may leave out results at the
// end, or give a default Value for one; a model that uses such a result is refused.
struct Results {
  Results() = default;
  Results(Value value) : values{value} {}                  // NOLINT(google-explicit-constructor)
  Results(Values several) : values(std::move(several)) {}  // NOLINT(google-explicit-constructor)

  Values values;
};

// A row of a table is {"Relu", import_relu}, or {"TopKV2", {import_top_k, {"values", "indices"}}}.
struct Rule {
  template <std::invocable<TfNode&> Function>
  Rule(Function function, Strings names = {})  // NOLINT(google-explicit-constructor)
      : apply(std::move(function)), outputs(std::move(names)) {}

  std::function<Results(TfNode&)> apply;
  // Functions refer to results by name, so an op with more than one output must list them all. A
  // list counts as one, and must be the last.
  Strings outputs;
};

using RuleTable = std::map<std::string, Rule>;

const RuleTable& all_rules();

// The families, one a file.
RuleTable array_rules();
RuleTable control_rules();
RuleTable detection_rules();
RuleTable graph_rules();
RuleTable image_rules();
RuleTable indexing_rules();
RuleTable linear_algebra_rules();
RuleTable list_rules();
RuleTable math_rules();
RuleTable nn_rules();
RuleTable ragged_rules();
RuleTable random_rules();
RuleTable reduction_rules();
RuleTable signal_rules();
RuleTable string_rules();
RuleTable table_rules();
RuleTable variable_rules();

}  // namespace tenon::tensorflow
