// The device DEFERRED behind functions that can be made to fail, one call at a time.
#pragma once

#include <cstdint>

namespace tenon::test {

// Registers it, once. Its kernels gain `prepare` and `bind` stages that own something.
void add_flaky_device();

// Lets `count` calls into the plugin succeed, and fails the next.
void fail_plugin_call_after(int64_t count);
// Whether that has happened. Either way, it no longer will.
bool plugin_call_has_failed();

}  // namespace tenon::test
