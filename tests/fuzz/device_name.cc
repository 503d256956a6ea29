#include "tenon/device.h"
#include "tests/fuzz/use.h"

void tenon::fuzz::try_input(std::string_view bytes) {
  expect_no_internal_error(find_device(std::string(bytes)).status());
}
