// The user's options for the plugin, `cuda.KEY=on|off`.
#pragma once

#include <atomic>

#include "tenon/plugin.h"

namespace tenon::cuda {

struct Options {
  std::atomic<bool> cudnn = false;  // it has yet to run on a GPU
  std::atomic<bool> graphs = true;
};

const Options& options();

TenonCode set_option(const char* key, const char* value, TenonError* error);

}  // namespace tenon::cuda
