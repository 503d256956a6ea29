// As much of CUDA C++ as the plugin's kernels use, for the host's compiler. It precedes each source.
#include "device_code.h"

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx tenon::stand_in::thread.index
#define blockIdx tenon::stand_in::thread.block

namespace tenon::stand_in {

static Thread thread;

template <typename T>
constexpr bool is_pointer = false;
template <typename T>
constexpr bool is_pointer<T*> = true;

template <auto kernel, typename = decltype(kernel)>
struct Signature;
template <auto kernel, typename... T>
struct Signature<kernel, void (*)(T...)> {
  Signature(T... values) { kernel(values...); }
  // Braces evaluate from left to right.
  static void call(void** arguments) { Signature{*static_cast<T*>(*arguments++)...}; }
  static constexpr unsigned count = sizeof...(T);
  static constexpr Parameter parameters[] = {{sizeof(T), is_pointer<T>}...};
};

template <auto kernel>
constexpr CompiledKernel describe(const char* name, unsigned most_threads, bool has_barriers) {
  using S = Signature<kernel>;
  return {name, most_threads, has_barriers, &thread, S::count, S::parameters, S::call};
}

}  // namespace tenon::stand_in

static void __syncthreads() { tenon::stand_in::thread.meet_block(); }
static void __syncwarp() { tenon::stand_in::thread.meet_warp(nullptr, 0, 0); }

// As in CUDA, a narrow integer travels as an int.
template <typename T>
static auto __shfl_xor_sync(unsigned members, T value, int lane_mask) {
  if (members != 0xffffffffu) __builtin_trap();
  auto promoted = +value;
  tenon::stand_in::thread.meet_warp(&promoted, sizeof promoted, lane_mask);
  return promoted;
}

static float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
static double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }

// In a namespace, so that the builtins still reach the C library.
namespace {
static float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
static float fmaxf(float a, float b) { return __builtin_fmaxf(a, b); }

#define STAND_IN_UNARY(name)                                   \
  static float name(float x) { return __builtin_##name##f(x); } \
  static double name(double x) { return __builtin_##name(x); }
#define STAND_IN_BINARY(name)                                              \
  static float name(float x, float y) { return __builtin_##name##f(x, y); } \
  static double name(double x, double y) { return __builtin_##name(x, y); }
STAND_IN_UNARY(fabs)
STAND_IN_UNARY(floor)
STAND_IN_UNARY(ceil)
STAND_IN_UNARY(rint)
STAND_IN_UNARY(sqrt)
STAND_IN_UNARY(exp)
STAND_IN_UNARY(log)
STAND_IN_UNARY(tanh)
STAND_IN_UNARY(erf)
STAND_IN_UNARY(sin)
STAND_IN_UNARY(cos)
STAND_IN_BINARY(fmod)
STAND_IN_BINARY(pow)
}  // namespace
