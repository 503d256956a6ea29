// What the core knows of the configuration beyond tenon/config.h.
#pragma once

namespace tenon {

// How many TensorFloat32Scopes are open on this thread.
int open_tf32_scopes();

}  // namespace tenon
