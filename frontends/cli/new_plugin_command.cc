// new-plugin: writes the project in plugin_api/new_plugin under the user's name.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/devices/registration.h"
#include "core/error.h"
#include "core/graph/quote.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/output.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

struct ProjectFile {
  const char* name;
  const char* contents;
};

constexpr std::array kProjectFiles = {
#include "new_plugin_files.inc"
};

constexpr size_t kMaxNameLength = 64;
constexpr std::array<std::string_view, 5> kOwnPlugins = {"cpu", "cuda", "opencl", "reference",
                                                         "text"};

// Asks the host itself, which has the list of reserved words.
void expect_usable_device_type(const std::string& name) {
  static const char* tried;  // an entry point can capture nothing
  tried = name.c_str();
  run_registration([](const TenonHost* host, TenonError* /*error*/) -> TenonCode {
    const TenonPluginInfo info{
        .struct_size = sizeof info, .abi_major = TENON_ABI_MAJOR, .name = tried};
    const TenonDeviceType type{.struct_size = sizeof type, .name = tried};
    host->declare_plugin(host, &info);
    host->add_device_type(host, &type);
    return TENON_OK;
  });
}

void expect_usable_name(const std::string& name) {
  const auto allowed = [](char c) { return is_name_character(c) && !absl::ascii_isupper(c); };
  if (!absl::ascii_islower(name[0]) || !std::ranges::all_of(name, allowed) ||
      name.size() > kMaxNameLength) {
    invalid(quote(name), " cannot name a plugin: use up to ", kMaxNameLength,
            " small letters, digits and '_', starting with a letter");
  }
  if (std::ranges::count(kOwnPlugins, name) > 0) {
    invalid(quote(name), " is the name of a plugin that comes with Tenon");
  }
  expect_usable_device_type(absl::AsciiStrToUpper(name));
}

void make_empty_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error) &&
      !(fs::is_directory(folder, error) && fs::is_empty(folder, error))) {
    fail(StatusCode::kAlreadyExists, folder.string(), " exists and is not an empty folder");
  }
  fs::create_directories(folder, error);
  if (error) {
    fail(StatusCode::kFailedPrecondition, "cannot make the folder '", folder.string(),
         "': ", error.message());
  }
}

void write_new_file(const fs::path& path, const std::string& contents) {
  std::FILE* file = std::fopen(path.c_str(), "wx");
  const bool written = file != nullptr && std::fputs(contents.c_str(), file) >= 0;
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    fail(StatusCode::kFailedPrecondition, "cannot write ", path.string(), ": ",
         std::generic_category().message(errno));
  }
}

}  // namespace

void write_new_plugin(const Arguments& arguments) {
  const std::string& name = arguments.name;
  const std::string device_type = absl::AsciiStrToUpper(name);
  const std::string abi = cat(TENON_ABI_MAJOR, ".", TENON_ABI_MINOR);
  const fs::path folder = arguments.output;
  expect_usable_name(name);
  make_empty_folder(folder);

  std::vector<std::string> paths;
  for (const ProjectFile& file : kProjectFiles) {
    write_new_file(paths.emplace_back(folder / file.name),
                   absl::StrReplaceAll(
                       file.contents, {{"@name@", name}, {"@NAME@", device_type}, {"@abi@", abi}}));
  }
  if (arguments.json) {
    return print_json({{"name", name}, {"device_type", device_type}, {"files", paths}});
  }
  std::cout << "Wrote the plugin '" << name << "', with the device " << device_type << ". "
            << (folder / "README.md").string() << " says how to build and check it.\n";
}

}  // namespace tenon::cli
