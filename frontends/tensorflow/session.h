// A graph with the state of its variables and tables, as in TensorFlow's Session.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/graph/source.h"
#include "frontends/tensorflow/saved_model.h"
#include "tenon/model.h"

namespace tenon::tensorflow {

// A part of a graph. Tensors are named "node" or "node:1"; any of them can be fed.
struct Query {
  // A feed of type `invalid` has the type and shape that its Placeholder declares.
  std::vector<TensorInfo> feeds;
  std::vector<TensorInfo> fetches;
  Strings targets;                              // nodes to run for their effects
  std::map<std::string, std::string> metadata;  // for the signature
};

// Any number of threads may use one at once. Failures are thrown.
class Session {
 public:
  // `options` are those of `run`.
  explicit Session(std::shared_ptr<const GraphDef> graph, ModelOptions options = {});
  // Runs the init op. A variable is read from the checkpoint when it is first needed.
  explicit Session(const SavedModel& model, ModelOptions options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // From now on, the graph may name only files in the folder of this model, as in ModelFolder.
  void confine_to(const std::string& model_path);

  // Goes on with a graph that has more nodes, and the same variables.
  void extend(std::shared_ptr<const GraphDef> graph);

  // Gives the fetches. It keeps a model for each query, and each run sees what earlier ones have
  // assigned.
  std::vector<Tensor> run(const Strings& feeds, const std::vector<Tensor>& values,
                          const Strings& fetches, const Strings& targets = {});

  // The source needs neither the session nor its files afterwards. It shares the variables that it
  // assigns with the session, and takes the others as constants.
  std::shared_ptr<const Source> source(const Query& query);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// A source for one op, whose inputs have these types and ranks, and any sizes. `node.inputs` is not
// read. Its outputs are all that the op's rule gives, and so are its errors. NOT_FOUND if there is
// no rule.
std::shared_ptr<const Source> op_source(NodeDef node, const std::vector<Tensor>& examples);

}  // namespace tenon::tensorflow
