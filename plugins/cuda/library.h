// Loads NVIDIA's libraries while running, so that the plugin itself loads on any machine.
#pragma once

#include <string>

namespace tenon::cuda {

// A shared library. It is never unloaded.
class Library {
 public:
  // Looks for lib`name`.so.`major` where the system's loader does, then under $CUDA_HOME, then in
  // the toolkit that the plugin was built with. UNAVAILABLE if it is in none of them.
  Library(const std::string& name, int major);

  // UNAVAILABLE if the library has no such function.
  void* find(const char* function) const;

 private:
  std::string soname_;
  void* handle_ = nullptr;
};

// Declares a member of a function table, with the name and the type that the toolkit's header gives
// the function. The table's first member must be `Library library`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_CUDA_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(TENON_CUDA_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
// A second step, because the headers rename some functions to a later version of themselves.
#define TENON_CUDA_QUOTE(name) #name

}  // namespace tenon::cuda
