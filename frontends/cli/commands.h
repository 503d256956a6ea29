// The commands of `tenon`. Each prints to standard output, and throws Error if it fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tenon/tenon.h"

namespace tenon::cli {

// What the command line says, as it was typed.
struct Arguments {
  std::string program;
  // Each option's name with each of its values, for commands that print other commands.
  std::vector<std::pair<std::string, std::string>> typed;
  bool json = false;
  std::vector<std::string> plugins;
  std::vector<std::string> plugin_options;  // PLUGIN.KEY=VALUE
  std::string model;
  ModelPart part;
  ModelOptions options;
  std::optional<int64_t> seed;
  std::vector<std::string> inputs;       // NAME=FILE
  std::vector<std::string> input_files;  // of named tensors
  std::vector<std::string> shapes;       // NAME=1x128
  std::string output;
  double seconds = 3;
  bool graph = false;
  std::optional<std::string> html;
  bool tensorflow = false;
  bool resident = false;
  bool profile = false;
  std::string trace;
  std::vector<std::string> folders;
  std::string plugin;
  std::vector<std::string> filters;
  std::optional<double> timeout;
  bool verbose = false;
  std::string against = "REFERENCE";
  std::optional<double> tolerance;
  std::string name;
};

void show_devices(const Arguments& arguments);
void show_ops(const Arguments& arguments);
void inspect_model(const Arguments& arguments);
void run_model(const Arguments& arguments);
void bench_model(const Arguments& arguments);
void explain_model(const Arguments& arguments);
void test_folders(const Arguments& arguments);
// It loads the plugins and sets their options itself, in other processes.
void check_plugin(const Arguments& arguments);
void compare_devices(const Arguments& arguments);
void write_new_plugin(const Arguments& arguments);

}  // namespace tenon::cli
