// Each library that has this file never destroys its static objects. At exit other threads may
// still be loading or running a model, and so may the destructors of the application's own statics.

// The compiler registers each such destructor through this function, and finds this hidden one
// first. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("hidden"))) int __cxa_atexit(void (* /*destructor*/)(void*),
                                                                  void* /*object*/,
                                                                  void* /*library*/) {
  return 0;
}
