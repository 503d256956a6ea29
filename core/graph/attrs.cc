#include "core/graph/attrs.h"

#include "core/elements.h"
#include "core/error.h"
#include "core/graph/quote.h"

namespace tenon {
namespace {

struct KeyOf {
  std::string operator()(int64_t value) const { return cat(value); }
  std::string operator()(double value) const { return format_double(value); }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(const std::string& value) const { return quote(value); }
  std::string operator()(DType value) const { return std::string(name(value)); }
  std::string operator()(const Ints& value) const { return cat("[", join(value), "]"); }
  std::string operator()(const Shape& value) const { return to_string(value); }
  std::string operator()(const Types& value) const { return cat("[", to_string(value), "]"); }
  std::string operator()(const SubgraphPtr& value) const {
    return cat("@", reinterpret_cast<uintptr_t>(value.get()));
  }
  std::string operator()(const Tensor& value) const {
    if (value.size() > kMaxLiteralSize || info(value.dtype()).bits == 0) {
      return cat(type_string(value), "@", value.storage_id());
    }
    const std::string bytes(static_cast<const char*>(value.data()), value.byte_size());
    return cat(type_string(value), quote(bytes));
  }
};

}  // namespace

const AttrValue* Attrs::find(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name) return &value;
  }
  return nullptr;
}

const AttrValue& Attrs::at(std::string_view name) const {
  const AttrValue* value = find(name);
  if (value == nullptr) invalid("the attribute '", name, "' is missing");
  return *value;
}

void Attrs::set(std::string_view name, AttrValue value) {
  for (auto& [key, old] : entries_) {
    if (key == name) {
      old = std::move(value);
      return;
    }
  }
  entries_.emplace_back(name, std::move(value));
}

Attrs Attrs::with(const Attrs& changes) const {
  Attrs result = *this;
  for (const auto& [name, value] : changes) result.set(name, value);
  return result;
}

Attrs substitute(const Attrs& attrs, const SymbolValues& values) {
  Attrs result;
  for (auto [name, value] : attrs) {
    if (auto* shape = std::get_if<Shape>(&value)) *shape = substitute(*shape, values);
    if (auto* types = std::get_if<Types>(&value)) {
      for (TensorType& type : *types) type.shape = substitute(type.shape, values);
    }
    result.set(name, std::move(value));
  }
  return result;
}

std::string identity_key(const AttrValue& value) { return std::visit(KeyOf{}, value); }

}  // namespace tenon
