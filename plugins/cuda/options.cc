#include "plugins/cuda/options.h"

#include <string>

#include "tenon/plugin/error.h"

namespace tenon::cuda {
namespace {

Options current;

}  // namespace

const Options& options() { return current; }

TenonCode set_option(const char* key, const char* value, TenonError* error) {
  return plugin::guard(error, [name = std::string_view(key), text = std::string_view(value)] {
    if (name != "cudnn" && name != "graphs") {
      throw plugin::Error(TENON_INVALID_ARGUMENT, "there is no option '" + std::string(name) +
                                                      "'; the options are cudnn and graphs");
    }
    // Python's True and False arrive as numbers.
    const bool is_on = text == "on" || text == "1";
    if (!is_on && text != "off" && text != "0") {
      throw plugin::Error(TENON_INVALID_ARGUMENT,
                          "expected on or off, got '" + std::string(text) + "'");
    }
#ifndef TENON_WITH_CUDNN
    if (name == "cudnn" && is_on)
      throw plugin::Error(TENON_INVALID_ARGUMENT, "the plugin was built without cuDNN's headers");
#endif
    (name == "cudnn" ? current.cudnn : current.graphs) = is_on;
  });
}

}  // namespace tenon::cuda
