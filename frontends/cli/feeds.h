// The tensors that a command feeds to a model.
#pragma once

#include <string>
#include <utility>

#include "frontends/cli/commands.h"

namespace tenon::cli {

// "NAME=VALUE" and "NAME=1x128". Both throw if the text has another form.
std::pair<std::string, std::string> split_assignment(const std::string& text);
std::pair<std::string, Ints> parse_shape(const std::string& text);

// Those from --inputs, and then those from --input, which win.
NamedTensors read_feeds(const Arguments& arguments, const Model& model);

// Those and made-up ones for every other input that the model needs: floats between -1 and 1, and
// ones for other types. A dimension that no --shape settles, itself or by its name, is 1; one
// whose name is a sum is that sum.
NamedTensors complete_feeds(const Arguments& arguments, const Model& model);

}  // namespace tenon::cli
