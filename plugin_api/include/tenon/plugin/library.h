// Loads a vendor's library while running, so that the plugin loads without it and can say what is
// missing. A table of its functions takes their types from the vendor's header:
//
//   struct Api {
//     tenon::plugin::Library library{"libacme.so.1", "install Acme's driver"};
//     TENON_LIBRARY_FUNCTION(acmeLaunch);
//   };
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <utility>
#include <vector>

#include "tenon/plugin/error.h"

namespace tenon::plugin {

// It is never unloaded.
class Library {
 public:
  // Looks where the system's loader does, and then in `folders`. UNAVAILABLE, with the remedy, if
  // it is not there.
  Library(std::string soname, const std::string& remedy,
          const std::vector<std::string>& folders = {})
      : soname_(std::move(soname)), handle_(open(soname_)) {
    if (handle_ != nullptr) return;
    const std::string cause = dlerror();
    for (auto folder = folders.begin(); handle_ == nullptr && folder != folders.end(); ++folder)
      handle_ = open(*folder + "/" + soname_);
    if (handle_ == nullptr) throw Error(TENON_UNAVAILABLE, "cannot load " + cause + "; " + remedy);
  }

  // Of the file that was loaded.
  std::string path() const {
    link_map* map = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : soname_;
  }

  // UNAVAILABLE if the library has no such function.
  void* find(const char* function) const {
    void* const address = dlsym(handle_, function);
    if (address == nullptr) throw Error(TENON_UNAVAILABLE, soname_ + " has no " + function);
    return address;
  }

 private:
  static void* open(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }

  std::string soname_;
  void* handle_;
};

// Declares a member of a table whose first member is `Library library`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_LIBRARY_FUNCTION(name) \
  decltype(&::name) name =           \
      reinterpret_cast<decltype(&::name)>(library.find(TENON_DETAIL_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
// A second step, because some headers rename a function to a later version of itself.
#define TENON_DETAIL_QUOTE(name) #name

}  // namespace tenon::plugin
