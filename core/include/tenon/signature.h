// What a model takes and gives.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenon/dtype.h"

namespace tenon {

// A dimension: a size, or -1 and perhaps a name.
struct Extent {
  int64_t size = -1;
  std::string name;
};

struct TensorSpec {
  std::string name;
  DType dtype = DType::invalid;
  std::optional<std::vector<Extent>> shape;  // none if even the rank is open
  bool has_default = false;                  // an input that may be left out
  // A sequence, as tenon/sequence.h makes them. The type and the shape are those of its elements.
  bool is_sequence = false;
  // It may have no value, for which an empty Tensor stands.
  bool is_optional = false;
};

// Such as "int64[batch, ?, 3]", "int64[...]" for any rank, or "optional(sequence(bool[]))".
std::string type_string(const TensorSpec& spec);

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  // Facts from the file, such as its format and producer.
  std::map<std::string, std::string> metadata;
  // How often each op occurs, by its name in the file.
  std::map<std::string, int64_t> op_counts;
};

}  // namespace tenon
