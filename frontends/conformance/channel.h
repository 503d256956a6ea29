// What the child tells the parent: lines of escaped fields, through a pipe.
//
//   plugin NAME VERSION DEVICE DESCRIPTION     these four only from the first child,
//   capability NAME VALUE                      before it is ready
//   kernel NAME OP DTYPE DEVICE_TYPE HAS_REFERENCE
//   case NAME OP DTYPE GRAPH
//   ready
//   doing WHAT                                 within the current case
//   reached KERNEL                             by its position
//   result OUTCOME KIND MESSAGE PRECISION      of the current case, or of loading if not yet ready
//   done                                       no case is left, and the child will exit
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::conformance {

using Message = std::vector<std::string>;

// The message as a line, with its newline.
std::string encode(const Message& message);
// `line` is without its newline.
Message decode(std::string_view line);

// Ends the process if the parent is gone.
void send(int pipe, const Message& message);

}  // namespace tenon::conformance
