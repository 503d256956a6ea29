// Replaces the process's operator new, to count what is live and to make chosen calls fail.
#pragma once

#include <cstdint>

namespace tenon::test {

int64_t live_allocations();

// Lets `count` allocations of this thread succeed and fails the next, or all later ones.
void fail_allocation_after(int64_t count, bool and_the_rest);
// Whether one has failed since. Either way, none will from now on.
bool allocation_has_failed();

}  // namespace tenon::test
