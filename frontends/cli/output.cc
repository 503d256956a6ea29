#include "frontends/cli/output.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "core/error.h"

namespace tenon::cli {

void print_json(const Json& json) {
  // Names in a model may be any bytes.
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void print_table(const std::vector<Row>& rows, const std::string& indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line = indent;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] > 0) line += row[i] + std::string(widths[i] - row[i].size() + 2, ' ');
    }
    std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

std::string decimal(double value, int digits) { return absl::StrFormat("%.*f", digits, value); }

std::string to_string(const Status& status) {
  return cat(absl::StatusCodeToString(status.code()), ": ", status.message());
}

}  // namespace tenon::cli
