// The file that holds a checkpoint's index: keys and values, in LevelDB's table format.
//
// LevelDB's own reader allocates whatever size a file declares, and leaks when that fails.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tenon::tensorflow {

// Throws DATA_LOSS if it is damaged.
std::map<std::string, std::string> parse_sorted_table(std::string_view contents);

}  // namespace tenon::tensorflow
