// How the commands print.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "tenon/status.h"

namespace tenon::cli {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

void print_json(const Json& json);

// In columns, without those that are empty.
void print_table(const std::vector<Row>& rows, const std::string& indent = "");

// With this many digits after the point.
std::string decimal(double value, int digits);

// "CODE: message"
std::string to_string(const Status& status);

}  // namespace tenon::cli
