// The text form of a graph, described in docs/graph_text.md.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

// The first line of the text is this word and the version.
inline constexpr std::string_view kGraphTextMagic = "tenon_graph";
inline constexpr int kGraphTextVersion = 1;

// Prints the nodes that matter to the outputs. With `elide_weights`, tensors that are no literals
// print as "{...}", and the text does not parse back.
std::string to_text(const Graph& graph, bool elide_weights = false);

// Throws INVALID_ARGUMENT, naming the line.
std::unique_ptr<Graph> parse_graph(std::string_view text);

}  // namespace tenon
