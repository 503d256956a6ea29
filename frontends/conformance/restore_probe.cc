#include "frontends/conformance/restore_probe.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "core/devices/device.h"
#include "core/error.h"
#include "frontends/conformance/altered_call.h"

namespace tenon::conformance {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr size_t kBand = 4096;
constexpr uint8_t kFiller = 0xa5;

// What arithmetic would change: -0, a denormal number, an infinity, and a NaN with a payload.
void put_special_values(Bytes& floats) {
  constexpr std::array<uint32_t, 4> kValues = {0x80000000, 0x00000003, 0xff800000, 0x7fc01234};
  std::memcpy(floats.data(), kValues.data(), std::min(sizeof kValues, floats.size()));
}

std::string check_input(const TenonPrepared& prepared, int input, const TenonTensor& tensor,
                        const Bytes& expected) {
  Bytes room(kBand + expected.size() + kBand, kFiller);
  const std::span values = std::span(room).subspan(kBand, expected.size());
  TenonError error{};
  const Status status =
      plugin_status(prepared.restore(prepared.state, input, values.data(), &error), error);
  if (!status.ok()) return cat("fails to restore input ", input, ": ", status.message());
  const auto is_intact = [](std::span<const uint8_t> band) {
    return std::ranges::count(band, kFiller) == std::ssize(band);
  };
  if (!is_intact(std::span(room).first(kBand)) || !is_intact(std::span(room).last(kBand)))
    return cat("writes outside input ", input, " when it restores it");
  // The bits after the last of some sub-byte elements mean nothing.
  const int64_t bits = element_count(dims_of(tensor)) * info(static_cast<DType>(tensor.dtype)).bits;
  if (bits % 8 != 0) values.back() ^= (values.back() ^ expected.back()) & 0xff << bits % 8;
  const auto wrong = std::ranges::mismatch(values, expected).in1;
  if (wrong == values.end()) return "";
  return cat("restores input ", input, " with byte ", wrong - values.begin(), " changed");
}

std::string probe(const TenonKernel& kernel, const TenonCall& original, bool is_special) {
  AlteredCall call(original);
  std::map<int, Bytes> given;
  for (int i = 0; i < std::min(original.node->num_inputs, 64); ++i) {
    TenonTensor* const tensor = call.input(i);
    if (tensor == nullptr || tensor->constant == nullptr) continue;
    const auto dtype = static_cast<DType>(tensor->dtype);
    const size_t size = byte_size(dtype, dims_of(*tensor));
    if (info(dtype).bits == 0 || size == 0) continue;
    const auto* const first = static_cast<const uint8_t*>(tensor->constant);
    Bytes& copy = given[i] = Bytes(first, first + size);
    if (is_special && dtype == DType::float32) put_special_values(copy);
    tensor->constant = copy.data();
  }
  TenonPrepared prepared{.struct_size = sizeof prepared};
  TenonError error{};
  // A kernel that refuses the values has promised nothing.
  if (kernel.prepare(call.get(), &prepared, &error) != TENON_OK) return "";
  const absl::Cleanup destroy = [&] {
    if (prepared.destroy != nullptr) prepared.destroy(prepared.state);
  };
  const std::map<int, Bytes> expected = given;
  for (auto& [input, copy] : given) std::ranges::fill(copy, kFiller);
  for (const auto& [input, values] : expected) {
    if ((prepared.restorable_inputs >> input & 1) == 0) continue;
    if (prepared.restore == nullptr)
      return "has restorable inputs, and no function to restore them";
    std::string fault = check_input(prepared, input, *call.input(input), values);
    if (!fault.empty()) return fault;
  }
  return "";
}

}  // namespace

std::string probe_restore(const TenonKernel& kernel, const TenonCall& call) {
  std::string fault = probe(kernel, call, false);
  if (!fault.empty()) return fault;
  fault = probe(kernel, call, true);
  return fault.empty() ? "" : fault + ", if it has -0, a denormal number, an infinity and NaN";
}

}  // namespace tenon::conformance
