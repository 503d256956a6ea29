// Runs graphs on TENON_PRINTING_DEVICE, which compiles the kit's printed loops, with no cache in
// the user's home. The tests in this folder are built for OPENCL and for CUDA.
//
// PoCL takes about half a second for each program, so the tests put many ops into each.
#pragma once

#include <cstdlib>

#include "tests/support/models.h"

namespace tenon::test {

class Printed : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    setenv("TENON_KERNEL_CACHE", "off", 1);
    setenv("POCL_CACHE_DIR", TENON_TEST_PLUGINS "/pocl_cache", 0);
  }

  static Model on_device(const std::string& text) {
    return model_of(text, {.device = TENON_PRINTING_DEVICE, .fallback = Fallback::kError});
  }

  // With every symbolic dimension at each of `sizes`.
  static void check(const std::string& text, const Ints& sizes, double tolerance = 0) {
    const Model model = on_device(text);
    for (const int64_t size : sizes)
      EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size), tolerance)) << size;
  }
};

}  // namespace tenon::test
