#include "frontends/tensorflow/rules.h"

#include <algorithm>

#include "core/ops/assertion.h"
#include "frontends/tensorflow/scope.h"

namespace tenon::tensorflow {
namespace {

// None unless the attribute is a type or a list of them.
std::optional<DTypes> types_in(const std::string& name, const Attribute& attribute) {
  if (const auto* one = std::get_if<DType>(&attribute)) return DTypes{*one};
  if (const auto* several = std::get_if<DTypes>(&attribute)) return *several;
  if (std::holds_alternative<EmptyList>(attribute) && name.starts_with('T')) return DTypes();
  return std::nullopt;
}

}  // namespace

TfNode::TfNode(const Step& step, Scope& scope, Values inputs)
    : step_(step),
      def_(step.def),
      scope_(scope),
      graph_(scope.graph()),
      inputs_(std::move(inputs)) {}

Value TfNode::input(size_t index) {
  if (index >= inputs_.size()) invalid("input ", index, " is missing");
  read_inputs_.insert(index);
  return inputs_[index];
}

Values TfNode::inputs(size_t begin, std::optional<size_t> end) {
  Values values = {input(begin)};
  for (size_t i = begin + 1; i < end.value_or(inputs_.size()); ++i) values.push_back(input(i));
  return values;
}

Shape TfNode::sizes(size_t index) { return read_sizes(input(index), cat("input", index)); }

Ints TfNode::ints(size_t index) { return graph_.fixed(sizes(index)); }

int64_t TfNode::scalar(size_t index) {
  const Ints values = ints(index);
  if (values.size() != 1)
    invalid("expected one integer for input ", index, ", got ", to_string(input(index).type()));
  return values[0];
}

Tensor TfNode::constant(size_t index) {
  const Value value = input(index);
  if (value.is("Constant")) return value.node().attr<Tensor>("value");
  if (value.is_constant() && graph_.context().evaluate) {
    if (Tensor tensor = graph_.context().evaluate(value)) return tensor;
  }
  unimplemented("input ", index, " must be a constant");
}

const Attribute* TfNode::read(const std::string& name) {
  read_attributes_.insert(name);
  const auto found = def_.attributes.find(name);
  return found != def_.attributes.end() ? &found->second : nullptr;
}

DType TfNode::dtype(const std::string& name, DType otherwise) {
  const DType given =
      otherwise == DType::invalid ? required<DType>(name) : find<DType>(name).value_or(otherwise);
  return base_dtype(to_dtype(as_datatype_enum(given)));
}

std::string TfNode::key(const std::string& label) const {
  return cat(scope_.prefix(), def_.name, ":", label);
}

void TfNode::require(Value condition, const std::string& message) const {
  add_assert(reduce(condition, "min", axis_range(0, condition.rank())), message);
}

Value TfNode::handle(const std::function<std::shared_ptr<Resource>()>& make) {
  for (const char* name : {"container", "shared_name", "use_node_name_sharing"}) ignore(name);
  const std::shared_ptr<Object> resource = scope_.context()->resources->find_or_make(def_, make);
  return graph_.add_constant(unwrap(Tensor::from_objects(DType::resource, {}, {resource})));
}

std::shared_ptr<Resource> TfNode::any_resource(size_t index) {
  std::shared_ptr<Resource> resource = resource_in(input(index));
  if (!resource && input(index).dtype() == DType::resource)
    unimplemented("input ", index, " is a handle that only a run can show");
  return resource;
}

void TfNode::refuse_unread(const Values& results) const {
  // A list is held as a tensor of its elements.
  std::set<DType> present = {DType::variant};
  for (const Values* values : {&inputs_, &results}) {
    for (const Value value : *values) {
      if (value) present.insert(value.dtype());
    }
  }
  for (const auto& [name, attribute] : def_.attributes) {
    if (read_attributes_.contains(name) || name.starts_with('_') || name == "N") continue;
    const std::optional<DTypes> types = types_in(name, attribute);
    if (!types) unimplemented("the attribute '", name, "' is not supported");
    for (const DType dtype : *types) {
      if (!present.contains(base_dtype(dtype))) {
        invalid("the attribute '", name, "' is ", tenon::name(dtype),
                ", but no input or result has that type");
      }
    }
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!read_inputs_.contains(i)) unimplemented("input ", i, " is not supported");
  }
}

}  // namespace tenon::tensorflow
