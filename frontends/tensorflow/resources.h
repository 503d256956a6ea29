// The variables and other resources of a session.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "frontends/model_folder.h"
#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

// The name under which nodes share a resource.
std::string resource_name(const NodeDef& node);

struct Variable final : Resource {
  explicit Variable(const NodeDef& node);
  std::string to_string() const override { return cat("variable '", spec.name, "'"); }

  TensorSpec spec;
  // It is TensorFlow 1's kind, whose handle stands for its value wherever a value is wanted.
  bool is_ref;
  // None until it is initialised. It is replaced, never written, under `Resources::values_mutex`.
  Tensor value;
};

using VariablePtr = std::shared_ptr<Variable>;

class Resources {
 public:
  std::shared_ptr<Resource> find_or_make(const NodeDef& node,
                                         const std::function<std::shared_ptr<Resource>()>& make);
  VariablePtr variable(const NodeDef& node);

  // Where tables may be read from. Without one the graph is the program's own, and may name any
  // file.
  std::optional<ModelFolder> folder;
  // Held briefly, so that a run sees all of another's assignments or none.
  std::mutex values_mutex;
  // Held throughout a run that assigns.
  std::mutex update_mutex;

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Resource>> by_name_;
};

}  // namespace tenon::tensorflow
