// Gives the resources of a SavedModel their values from its checkpoint, each when it is needed.
//
// A variable's name is not its key in the checkpoint: only the restore op links the two. That op is
// read, not run, since it would load everything, an optimiser's state included.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/tensorflow/checkpoint.h"
#include "frontends/tensorflow/link.h"
#include "frontends/tensorflow/saved_model.h"
#include "frontends/tensorflow/scope.h"

namespace tenon::tensorflow {

class Restorer {
 public:
  Restorer(const SavedModel& model, Linker& linker);

  // Does nothing unless the node is the handle of a resource that still waits for its value.
  void restore(const NodeDef& handle, const std::shared_ptr<Resources>& resources);

 private:
  // A tensor of the checkpoint.
  struct Saved {
    std::string key;
    std::string part;
  };
  // A step whose first input is a handle. The others are from the checkpoint, or else none.
  struct Fill {
    const Step* handle;
    const Step* step;
    std::vector<std::optional<Saved>> inputs;
  };

  void perform(const Fill& fill, const std::shared_ptr<Resources>& resources) const;

  std::optional<Checkpoint> checkpoint_;
  RoutinePtr routine_;
  std::map<std::string, Fill> waiting_;  // by the resource's name
};

}  // namespace tenon::tensorflow
