// SavedModel folders.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/tensorflow/proto.h"

namespace tenon::tensorflow {

inline constexpr const char* kSavedModelFile = "saved_model.pb";

// An input or output of a signature.
struct TensorInfo {
  TensorSpec spec;     // under the name that the signature gives it
  std::string tensor;  // in the graph, such as "StatefulPartitionedCall:0"
  Tensor default_value;
};

// Both are sorted by name.
struct SignatureDef {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

// One MetaGraphDef of a folder. Its views are valid while `graph` lives.
struct SavedModel {
  std::string folder;
  std::string_view meta_graph_bytes;
  std::string_view graph_bytes;
  std::string_view op_list_bytes;  // the OpList of the ops that it uses, if it has one
  std::shared_ptr<const GraphDef> graph;
  std::string version;                             // of the TensorFlow that wrote it
  std::map<std::string, SignatureDef> signatures;  // without the init op's
  std::string restore_op;                          // these two may be empty
  std::string init_op;
  std::map<std::string, std::string> assets;  // from a tensor of the graph to a file's path
};

// NOT_FOUND unless a MetaGraphDef has exactly these tags. With none given, it takes the only one,
// or else that for "serve".
SavedModel read_saved_model(const std::string& folder, const Strings& tags = {});

}  // namespace tenon::tensorflow
