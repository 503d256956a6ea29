// What differs between the C-like languages that loop_source.h prints.
//
// The rest is taken to be common: C's operators and conversions, IEEE float and double, and
// overloads for both of fabs, floor, ceil, rint, sqrt, exp, log, tanh, erf, sin, cos, fmod and pow.
#pragma once

#include <string_view>

namespace tenon::plugin {

struct Dialect {
  const char* format;  // the ending of a file's name
  // The compiler must be given these options.
  std::string_view options;
  // It starts every program. Here or in `options`, a * b + c must be kept from becoming one fma.
  std::string_view preamble;
  std::string_view int64;  // `unsigned` is put before it for the other

  // What a declaration starts with. In `kernel`, $a stands for the size of a work-group.
  std::string_view kernel;
  std::string_view function;
  std::string_view global;  // a pointer to the device's memory
  std::string_view shared;  // an array that a work-group shares

  // The places of this work-item in its group, and of the group in a launch of one dimension.
  std::string_view item;
  std::string_view group;
  // Waits for the group's other work-items, and for what they wrote to shared arrays.
  std::string_view barrier;

  // Functions that reinterpret bits.
  std::string_view float_from_bits;
  std::string_view double_from_bits;
  std::string_view bits_of_float;

  // Optional. It aligns a struct to $a bytes. With it, neighbouring elements are loaded and stored
  // four at a time where their position allows, so each operand must be aligned to 16 bytes.
  std::string_view aligned;
  // Optional. The value $a of the work-item whose place differs from this one's in the bits $b,
  // among `warp_size` that all ask at once. With it, reductions need little shared memory and few
  // barriers.
  std::string_view shuffle;
  int warp_size = 1;
  // Optional. Lines that come before the portable conversion of `x` from and to float16, and may
  // return what an instruction gives.
  std::string_view from_float16;
  std::string_view to_float16;
};

// Division and sqrt are exact only with -cl-fp32-correctly-rounded-divide-sqrt, which not every
// device allows.
inline constexpr Dialect kOpenClC{
    .format = "cl",
    .options = "-cl-std=CL1.2",
    .preamble =
        "#pragma OPENCL FP_CONTRACT OFF\n"
        "#ifdef cl_khr_fp64\n"
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
        "#endif\n",
    .int64 = "long",
    .kernel = "__kernel __attribute__((reqd_work_group_size($a, 1, 1))) void",
    .function = "static ",
    .global = "__global ",
    .shared = "__local ",
    .item = "get_local_id(0)",
    .group = "get_group_id(0)",
    .barrier = "barrier(CLK_LOCAL_MEM_FENCE)",
    .float_from_bits = "as_float",
    .double_from_bits = "as_double",
    .bits_of_float = "as_uint"};

// For NVRTC or nvcc. It includes no header.
inline constexpr Dialect kCudaCpp{.format = "cu",
                                  .options = "--fmad=false",
                                  .preamble = "",
                                  .int64 = "long long",
                                  .kernel = "extern \"C\" __global__ void __launch_bounds__($a)",
                                  .function = "static __device__ ",
                                  .global = "",
                                  .shared = "__shared__ ",
                                  .item = "threadIdx.x",
                                  .group = "blockIdx.x",
                                  .barrier = "__syncthreads()",
                                  .float_from_bits = "__uint_as_float",
                                  .double_from_bits = "__longlong_as_double",
                                  .bits_of_float = "__float_as_uint",
                                  .aligned = "__align__($a)",
                                  .shuffle = "__shfl_xor_sync(0xffffffffu, $a, $b)",
                                  .warp_size = 32,
                                  .from_float16 = R"(#ifdef __CUDA_ARCH__
  float y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"((unsigned short)x));
  return y;
#endif
)",
                                  .to_float16 = R"(#ifdef __CUDA_ARCH__
  unsigned short y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
#endif
)"};

}  // namespace tenon::plugin
