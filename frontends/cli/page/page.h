// The page that `tenon explain --html` writes.
#pragma once

#include <string>
#include <vector>

#include "tenon/model.h"

namespace tenon::cli {

struct Page {
  std::string title;
  std::string device;
  Signature signature;
  std::vector<StepInfo> steps;
  NamedTensors feeds;       // that the steps were timed on
  std::string why_untimed;  // empty if they were
};

// One document that has no script and asks for nothing else.
std::string to_html(const Page& page);

}  // namespace tenon::cli
