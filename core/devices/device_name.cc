#include "core/devices/device_name.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/error.h"

namespace tenon {
namespace {

std::optional<int64_t> parse_index(const std::string& text) {
  if (text == "*") return std::nullopt;
  int64_t index = 0;
  if (!absl::SimpleAtoi(text, &index)) invalid("'", text, "' is not an index");
  return index;
}

std::string parse_type(const std::string& text) {
  if (text == "*" || text == "AUTO") return "";
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (!absl::ascii_isalpha(text[0]) || !std::ranges::all_of(text, allowed)) {
    invalid("'", text, "' is not a type of device");
  }
  return text;
}

}  // namespace

DeviceName parse_device_name(const std::string& text) {
  DeviceName name;
  std::map<std::string, bool> elsewhere;  // a part that is repeated replaces the earlier one
  const auto parse_part = [&](std::vector<std::string> words) {
    const std::string key = words[0];
    if (key == "JOB" && words.size() == 2) {
      elsewhere[key] = words[1] != "LOCALHOST" && words[1] != "*" && !words[1].empty();
    } else if ((key == "REPLICA" || key == "TASK") && words.size() == 2) {
      elsewhere[key] = parse_index(words[1]).value_or(0) != 0;
    } else {
      if (key == "DEVICE" && words.size() > 1) words.erase(words.begin());
      if (words.size() > 2) invalid("expected a name such as CPU:0 or /device:GPU:0");
      name.type = parse_type(words[0]);
      name.index = words.size() == 2 ? parse_index(words[1]) : std::nullopt;
    }
  };
  const std::string upper = absl::AsciiStrToUpper(text);
  for (const absl::string_view part : absl::StrSplit(upper, '/', absl::SkipEmpty())) {
    with_context([&] { return cat("the device name '", text, "'"); },
                 [&] { parse_part(absl::StrSplit(part, ':')); });
  }
  for (const auto& [key, is_remote] : elsewhere) name.is_remote = name.is_remote || is_remote;
  return name;
}

}  // namespace tenon
