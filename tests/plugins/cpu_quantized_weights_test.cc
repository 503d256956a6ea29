// The quantised kernels give their weights back to the bit, in every form that they pack them in.
// The test stands in for the host, so that it can choose the weights.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tenon/plugin.h"
#include "tenon/plugin/call.h"
#include "tenon/plugin/elements.h"

namespace {

using Bytes = std::vector<uint8_t>;
using Ints = std::vector<int64_t>;

std::map<std::string, TenonKernel> load_kernels() {
  std::map<std::string, TenonKernel> kernels;
  const TenonHost host = {.struct_size = sizeof host,
                          .abi_major = TENON_ABI_MAJOR,
                          .abi_minor = TENON_ABI_MINOR,
                          .self = &kernels,
                          .declare_plugin = [](const TenonHost*, const TenonPluginInfo*) {},
                          .add_device_type = [](const TenonHost*, const TenonDeviceType*) {},
                          .add_kernel =
                              [](const TenonHost* own, const TenonKernel* kernel) {
                                static_cast<decltype(kernels)*>(own->self)->emplace(kernel->op,
                                                                                    *kernel);
                              }};
  void* const library = dlopen(TENON_TEST_PLUGINS "/../lib/tenon/libtenon_cpu.so", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  TenonError error;
  if (reinterpret_cast<decltype(&tenon_plugin_init)>(dlsym(library, TENON_PLUGIN_ENTRY_NAME))(
          &host, &error) != TENON_OK)
    throw std::runtime_error(error.message);
  return kernels;
}

struct Constant {
  Constant(TenonDType type, Ints shape) : dtype(type), dims(std::move(shape)) {
    const int64_t count = tenon::plugin::product(dims);
    const int bits = tenon::plugin::bit_width(dtype);
    bytes.resize((count * bits + 7) / 8);
    std::ranges::generate(bytes, std::minstd_rand(count + 1));
    tenon::plugin::clear_padding(bytes.data(), count, bits);
  }

  TenonDType dtype;
  Ints dims;
  Bytes bytes;
};

// Prepares the op from these inputs, and checks those that it can restore. Gives their positions.
Ints restored(const char* op, const std::map<int, Constant>& constants,
              const std::map<std::string, int64_t>& attributes = {}) {
  static const std::map<std::string, TenonKernel> kernels = load_kernels();
  std::map<int, Constant> given = constants;
  std::deque<TenonTensor> tensors;
  std::vector<const TenonTensor*> inputs(6);
  for (const auto& [index, constant] : given) {
    inputs[index] =
        &tensors.emplace_back(TenonTensor{.struct_size = sizeof(TenonTensor),
                                          .dtype = constant.dtype,
                                          .rank = static_cast<int32_t>(constant.dims.size()),
                                          .dims = constant.dims.data(),
                                          .is_constant = 1,
                                          .constant = constant.bytes.data()});
  }
  std::vector<TenonAttr> attrs;
  attrs.reserve(attributes.size());
  for (const auto& [name, value] : attributes)
    attrs.push_back({.name = name.c_str(), .type = TENON_ATTR_INT, .count = 1, .values = &value});
  const TenonNode node = {.struct_size = sizeof node,
                          .op = op,
                          .inputs = inputs.data(),
                          .attrs = attrs.data(),
                          .num_inputs = static_cast<int32_t>(inputs.size()),
                          .num_attrs = static_cast<int32_t>(attrs.size())};
  const TenonSettings settings = {.struct_size = sizeof settings};
  const TenonCall call = {.struct_size = sizeof call, .node = &node, .settings = &settings};
  TenonPrepared prepared = {.struct_size = sizeof prepared};
  TenonError error;
  if (kernels.at(op).prepare(&call, &prepared, &error) != TENON_OK)
    throw std::runtime_error(error.message);

  for (auto& [index, constant] : given) std::ranges::fill(constant.bytes, 0xa5);
  Ints positions;
  for (auto& [index, constant] : given) {
    if ((prepared.restorable_inputs >> index & 1) == 0) continue;
    EXPECT_EQ(prepared.restore(prepared.state, index, constant.bytes.data(), &error), TENON_OK);
    EXPECT_TRUE(constant.bytes == constants.at(index).bytes) << "input " << index;
    positions.push_back(index);
  }
  prepared.destroy(prepared.state);
  return positions;
}

// Without VNNI, the size of the weights decides between 16-bit products, single steps and doubled
// ones, and the outliers are moved to extra steps.
Constant weights_of_size(TenonDType dtype, const Ints& dims, int divisor) {
  Constant weights(dtype, dims);
  for (size_t i = 0; i < weights.bytes.size(); ++i) {
    const bool is_outlier = i % 1999 < 2 || i % 1999 == static_cast<size_t>(dims.back());
    const int value = is_outlier ? -128 : static_cast<int8_t>(weights.bytes[i]) / divisor;
    weights.bytes[i] = value + (dtype == TENON_DT_UINT8 ? 128 : 0);
  }
  return weights;
}

TEST(QuantizedWeights, OfIntegerProductsComeBack) {
  for (const TenonDType dtype : {TENON_DT_INT8, TENON_DT_UINT8}) {
    for (const int divisor : {1, 2, 8}) {
      SCOPED_TRACE(divisor);
      for (const Ints& dims : {Ints{256, 320}, {67, 35}, {2, 12, 16}}) {
        EXPECT_EQ(restored("IntegerMatMul", {{1, weights_of_size(dtype, dims, divisor)}}), Ints{1});
      }
      for (const auto& [dims, groups] : {std::pair(Ints{35, 21, 3, 3}, 1),
                                         {{32, 64, 1, 1}, 1},
                                         {{9, 2, 5}, 3},
                                         {{19, 1, 3, 3}, 19}}) {
        EXPECT_EQ(restored("IntegerConv", {{1, weights_of_size(dtype, dims, divisor)}},
                           {{"groups", groups}}),
                  Ints{1});
      }
    }
  }
}

Ints restored_blocks(const Constant& codes, const Constant& scales, int64_t block,
                     bool is_transposed, int64_t packed_bits = 0) {
  return restored("BlockMatMul", {{1, codes}, {4, scales}, {5, Constant(codes.dtype, {})}},
                  {{"block", block}, {"transpose_b", is_transposed}, {"packed_bits", packed_bits}});
}

TEST(QuantizedWeights, OfBlocksComeBack) {
  const Ints both = {1, 4};
  for (const TenonDType dtype : {TENON_DT_INT2, TENON_DT_INT4, TENON_DT_UINT4, TENON_DT_INT8,
                                 TENON_DT_FLOAT8_E4M3FN, TENON_DT_INT16}) {
    SCOPED_TRACE(dtype);
    EXPECT_EQ(restored_blocks({dtype, {71, 19}}, {TENON_DT_FLOAT, {4, 19}}, 20, false), both);
    EXPECT_EQ(restored_blocks({dtype, {19, 71}}, {TENON_DT_FLOAT, {19, 3}}, 32, true), both);
  }
  EXPECT_EQ(restored_blocks({TENON_DT_UINT8, {600, 128}}, {TENON_DT_FLOAT, {600, 8}}, 32, true, 4),
            both);
}

TEST(QuantizedWeights, WhatPackingLosesIsNotOffered) {
  const Constant codes(TENON_DT_INT8, {64, 5});
  EXPECT_EQ(restored_blocks(codes, {TENON_DT_HALF, {2, 5}}, 32, false), Ints{1});
  // The product reads only the first 32 rows.
  EXPECT_EQ(restored_blocks(codes, {TENON_DT_FLOAT, {1, 5}}, 32, false), Ints{4});
}

}  // namespace
