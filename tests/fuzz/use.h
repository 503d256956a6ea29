// What the fuzzers do with an input. Any status will do but INTERNAL, which is a fault of ours.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tenon/load.h"

namespace tenon::fuzz {

// Each fuzzer defines this.
void try_input(std::string_view bytes);

void expect_no_internal_error(const Status& status);

// Loads a model within small limits of memory and time, and runs it on inputs that are made up.
void load_and_run(const std::function<StatusOr<Model>(const ModelOptions&)>& load);
void load_and_run(std::string_view bytes);

// Writes a file in a folder of this process's own, and gives its path.
std::string scratch_file(const std::string& name, std::string_view bytes);

}  // namespace tenon::fuzz
