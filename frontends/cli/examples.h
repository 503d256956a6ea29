// The examples at the end of each command's help.
#pragma once

#include <string>
#include <string_view>

namespace tenon::cli {

// The empty name stands for `tenon` itself.
std::string examples_for(std::string_view command);

}  // namespace tenon::cli
