// The GIL, and daemon threads at exit.
//
// Once the interpreter is finalising, a thread that asks for the GIL is ended by unwinding its
// stack. Through C++ frames that aborts the process, so such a thread is parked instead.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

namespace tenon::python {

// For anything that may take the GIL, which includes all Python code.
template <typename Body>
auto or_park(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

class HoldGil {
 public:
  HoldGil() : state_(or_park(PyGILState_Ensure)) {}
  HoldGil(const HoldGil&) = delete;
  HoldGil& operator=(const HoldGil&) = delete;
  ~HoldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil() {
    or_park([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

}  // namespace tenon::python
