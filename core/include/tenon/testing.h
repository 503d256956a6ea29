// For tests that are written with GoogleTest.
#pragma once

#include "tenon/config.h"

// Skips the rest of the test in a build without the compiler.
#define TENON_SKIP_UNLESS_BUILT_WITH_XLA()                   \
  do {                                                       \
    if (!::tenon::test::is_built_with_xla())                 \
      GTEST_SKIP() << "Tenon is built without its compiler"; \
  } while (false)
