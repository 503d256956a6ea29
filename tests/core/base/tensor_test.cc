#include "tenon/tensor.h"

#include <array>
#include <bit>

#include "core/elements.h"
#include "tenon/plugin/scalar.h"
#include "tests/support/tensors.h"

namespace tenon::test {
namespace {

TEST(DType, HasTensorFlowsNumbers) {
  const std::map<std::string, int> numbers = {{"float32", 1},   {"float64", 2},  {"int32", 3},
                                              {"string", 7},    {"int64", 9},    {"bool", 10},
                                              {"bfloat16", 14}, {"float16", 19}, {"resource", 20},
                                              {"uint64", 23},   {"int4", 29}};
  for (const auto& [name, number] : numbers)
    EXPECT_EQ(static_cast<int>(as_dtype(name).value()), number);
  for (const DTypeInfo& type : dtypes()) EXPECT_EQ(&info(type.dtype), &type);
  EXPECT_EQ(info(static_cast<DType>(99)).dtype, DType::invalid);
}

TEST(StatusCode, HasTheNamesAndNumbersOfTheAbi) {
#define TENON_CHECK(NAME, number) \
  EXPECT_EQ(absl::StatusCodeToString(static_cast<StatusCode>(number)), #NAME);
  TENON_CODES(TENON_CHECK)
#undef TENON_CHECK
}

template <typename T>
uint16_t bits(double value) {
  return std::bit_cast<uint16_t>(T(value));
}

TEST(NarrowFloats, RoundToNearestEven) {
  using plugin::BFloat16;
  using plugin::Half;
  EXPECT_EQ(bits<Half>(1), 0x3c00);
  EXPECT_EQ(bits<Half>(-0.0), 0x8000);
  EXPECT_EQ(bits<Half>(2049), bits<Half>(2048));
  EXPECT_EQ(bits<Half>(2051), bits<Half>(2052));
  EXPECT_EQ(bits<Half>(65519), 0x7bff);
  EXPECT_EQ(bits<Half>(65520), 0x7c00);
  EXPECT_EQ(bits<Half>(0x1p-24), 1);
  EXPECT_EQ(bits<Half>(0x1p-25), 0);
  for (uint32_t code = 0; code <= 0xffff; ++code) {
    // A bfloat16 is the upper half of a float32.
    const double wide = std::bit_cast<float>(code << 16);
    const auto narrow = static_cast<double>(std::bit_cast<BFloat16>(static_cast<uint16_t>(code)));
    ASSERT_TRUE(std::isnan(wide) ? std::isnan(narrow)
                                 : narrow == wide && bits<BFloat16>(wide) == code)
        << code;
  }
}

TEST(Tensor, ReadsAnyStrides) {
  std::array<float, 6> data = {1, 2, 3, 4, 5, 6};
  const auto view = [&](const Ints& shape, int first, const Ints& strides) {
    return text_of(
        unwrap(Tensor::borrow(DType::float32, shape, &data.at(first), nullptr, strides)));
  };
  EXPECT_EQ(view({3, 2}, 0, {1, 3}), "float32[3, 2]{1, 4, 2, 5, 3, 6}");
  EXPECT_EQ(view({3}, 5, {-2}), "float32[3]{6, 4, 2}");
  EXPECT_EQ(view({2, 2}, 0, {0, 1}), "float32[2, 2]{1, 2, 1, 2}");
}

TEST(Tensor, ReshapingSharesTheStorage) {
  const Tensor tensor = tensor_of("int32[4]{1, 2, 3, 4}");
  EXPECT_EQ(unwrap(tensor.reshaped({2, 2})).storage_id(), tensor.storage_id());
  EXPECT_TRUE(
      is_error(tensor.reshaped({3}).status(), StatusCode::kInvalidArgument, "int32[4] to [3]"));
}

TEST(Tensor, PacksSubByteTypes) {
  EXPECT_EQ(unwrap(Tensor::allocate(DType::int4, {5})).byte_size(), 3U);
}

TEST(Tensor, RefusesImpossibleShapes) {
  const auto status = [](const Ints& shape) {
    return Tensor::allocate(DType::float32, shape).status();
  };
  EXPECT_TRUE(is_error(status({2, -1}), StatusCode::kInvalidArgument, "negative"));
  EXPECT_TRUE(is_error(status(Ints(33, 1)), StatusCode::kInvalidArgument, "limit of 32"));
  EXPECT_TRUE(is_error(status({INT64_MAX, 4}), StatusCode::kResourceExhausted, "2^40"));
  EXPECT_TRUE(is_error(Tensor::from_values<float>({3}, {1, 2}).status(),
                       StatusCode::kInvalidArgument, "12 bytes"));
}

TEST(Tensor, MemoryIsCounted) {
  const MemoryInfo before = host_memory_info();
  {
    const Tensor tensor = unwrap(Tensor::allocate(DType::float64, {100}));
    EXPECT_EQ(host_memory_info().current, before.current + 800);
    EXPECT_EQ(host_memory_info().allocations, before.allocations + 1);
  }
  EXPECT_EQ(host_memory_info().current, before.current);
}

}  // namespace
}  // namespace tenon::test
