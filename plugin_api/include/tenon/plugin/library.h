// Loads a vendor's library while running, so that the plugin loads without it and can say what is
// missing. A table of its functions takes their types from the vendor's header:
//
//   struct Api {
//     tenon::plugin::Library library{"libacme.so.1", "install Acme's driver"};
//     TENON_LIBRARY_FUNCTION(acmeLaunch);
//   };
#pragma once

#include <dlfcn.h>

#include <string>

#include "tenon/plugin/error.h"

namespace tenon::plugin {

// It is never unloaded.
class Library {
 public:
  // Looks where the system's loader does. UNAVAILABLE, with the remedy, if it is not there.
  Library(const char* soname, const std::string& remedy)
      : soname_(soname), handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr)
      throw Error(TENON_UNAVAILABLE, "cannot load " + std::string(dlerror()) + "; " + remedy);
  }

  // UNAVAILABLE if the library has no such function.
  void* find(const char* function) const {
    void* const address = dlsym(handle_, function);
    if (address == nullptr) throw Error(TENON_UNAVAILABLE, soname_ + " has no " + function);
    return address;
  }

 private:
  std::string soname_;
  void* handle_;
};

// Declares a member of a table whose first member is `Library library`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_LIBRARY_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(TENON_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
// A second step, because some headers rename a function to a later version of itself.
#define TENON_QUOTE(name) #name

}  // namespace tenon::plugin
