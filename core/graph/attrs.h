// The attributes of a node.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/graph/type.h"
#include "tenon/tensor.h"

namespace tenon {

struct Subgraph;
using SubgraphPtr = std::shared_ptr<const Subgraph>;

// A Shape attribute is any list of integers that may depend on symbols, such as paddings.
using AttrValue = std::variant<int64_t, double, bool, std::string, DType, Ints, Shape, Tensor,
                               Types, SubgraphPtr>;

class Attrs {
 public:
  using Entry = std::pair<std::string, AttrValue>;

  Attrs() = default;
  Attrs(std::initializer_list<Entry> entries) : entries_(entries) {}

  const AttrValue* find(std::string_view name) const;
  // Throws if the attribute is missing.
  const AttrValue& at(std::string_view name) const;
  template <typename T>
  const T& get(std::string_view name) const {
    return std::get<T>(at(name));
  }

  void set(std::string_view name, AttrValue value);
  // A copy in which `changes` replace or add entries.
  Attrs with(const Attrs& changes) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

// In every attribute that has dimensions.
Attrs substitute(const Attrs& attrs, const SymbolValues& values);

// Tensors of at most this many elements are literals: rules may read them, and equal ones merge.
inline constexpr int64_t kMaxLiteralSize = 64;

// Text that is equal exactly when the values are. A tensor that is no literal is known by its
// storage, and a subgraph by its address.
std::string identity_key(const AttrValue& value);

}  // namespace tenon
