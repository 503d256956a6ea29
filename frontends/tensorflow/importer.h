// The TensorFlow importer, for SavedModels and frozen GraphDefs.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/source.h"
#include "tenon/load.h"

namespace tenon::tensorflow {

// These judge by the first bytes.
bool is_graph_def(std::string_view contents);
bool is_saved_model(std::string_view contents);
// Throws, saying how to export it, if this is a Keras or TensorFlow Lite file or a graph as text.
void refuse_other_formats(std::string_view contents);

// The bytes and the folder are not needed afterwards.
std::shared_ptr<const Source> import_graph_def(std::string_view bytes, const std::string& path,
                                               const ModelPart& part);
std::shared_ptr<const Source> import_saved_model(const std::string& folder, const ModelPart& part);

// These read no weights and run nothing.
Signature inspect_graph_def(std::string_view bytes, const ModelPart& part);
Signature inspect_saved_model(const std::string& folder, const ModelPart& part);

// `options`, with what they leave open set as the model asks, if it is one of TensorFlow's.
ModelOptions completed_options(const Source& source, ModelOptions options);

// Makes weights of the variables that the source only reads, if it is one of TensorFlow's. Nothing
// may be using the source.
void turn_variables_into_weights(const Source& source);

// The ops that have rules, sorted.
std::vector<std::string> supported_ops();

}  // namespace tenon::tensorflow
