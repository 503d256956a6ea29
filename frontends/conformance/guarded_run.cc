#include "frontends/conformance/guarded_run.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/error.h"
#include "core/tensor_parts.h"
#include "frontends/conformance/altered_call.h"

namespace tenon::conformance {
namespace {

constexpr int kNone = -1;
constexpr size_t kBand = 16384;
constexpr uint8_t kPoison = 0xff;
// Not the poison, or a kernel that copies too much would change nothing.
constexpr uint8_t kOutputBand = 0xa5;

using Bytes = std::vector<uint8_t>;

// The device's memory, without the asynchrony.
class BlockingMemory {
 public:
  BlockingMemory(const TenonDeviceType& table, const TenonCall& call)
      : table_(table), device_(call.device), queue_(call.queue) {}

  bool is_host() const { return table_.allocate == nullptr; }
  size_t alignment() const { return std::max(table_.alignment, kHostAlignment); }

  Block allocate(size_t size) const {
    if (is_host()) return allocate_host(size);
    void* handle = nullptr;
    TenonError error{};
    check(plugin_status(table_.allocate(device_, size, &handle, &error), error));
    return {handle, [this](void* block) { table_.free(device_, block); }};
  }

  void copy(TenonCopyKind kind, uint8_t* host, TenonMemory place, size_t size) const {
    if (size == 0) return;
    if (is_host()) {
      const bool upload = kind == TENON_COPY_TO_DEVICE;
      std::memcpy(upload ? tenon_address(place) : host, upload ? host : tenon_address(place), size);
      return;
    }
    const TenonCopy copy{sizeof copy, kind, host, place, size};
    TenonError error{};
    finish(table_.copy(device_, queue_, &copy, &error), error);
  }

  // Waits even if the call that gave `code` has failed.
  void finish(TenonCode code = TENON_OK, const TenonError& cause = {}) const {
    Status status = plugin_status(code, cause);
    TenonError error{};
    if (table_.wait != nullptr)
      status.Update(plugin_status(table_.wait(device_, queue_, &error), error));
    check(status);
  }

 private:
  const TenonDeviceType& table_;
  void* device_;
  void* queue_;
};

// Each axis has room for a different number of further elements.
Ints strides_with_gaps(std::span<const int64_t> dims) {
  Ints room(dims.begin(), dims.end());
  for (int64_t axis = 0; axis < std::ssize(room); ++axis) room[axis] += axis;
  return dense_strides(room);
}

// One operand between its bands.
struct Staged {
  TenonMemory place() const { return {block.get(), offset}; }

  std::string name;
  TenonMemory home;
  std::shared_ptr<const TensorLayout> layout;  // here; at home it is dense
  size_t size = 0;
  size_t offset = 0;
  bool is_writable = false;
  Bytes image;  // of the whole block, before the run
  Block block;
};

class GuardedRun {
 public:
  GuardedRun(const TenonDeviceType& device, const TenonCall& call)
      : memory_(device, call), call_(call), node_(*call.node) {}

  std::string run(const TenonKernel& kernel, size_t scratch_size, int overwritten) {
    memory_.finish();
    std::vector<TenonMemory> outputs;
    outputs.reserve(node_.num_outputs);
    if (overwritten != kNone && !is_like_output(overwritten)) overwritten = kNone;
    for (int i = 0; i < node_.num_outputs; ++i) {
      const TenonMemory* content =
          i == 0 && overwritten != kNone ? &call_.inputs[overwritten] : nullptr;
      outputs.push_back(
          stage(cat("output ", i), *node_.outputs[i], call_.outputs[i], content, true));
    }
    std::vector<TenonMemory> inputs(call_.inputs, call_.inputs + node_.num_inputs);
    for (int i = 0; i < node_.num_inputs; ++i) {
      if (i == overwritten) {
        inputs[i] = outputs[0];
      } else if (is_given(i)) {
        inputs[i] = stage(cat("input ", i), *node_.inputs[i], inputs[i], &call_.inputs[i], false);
      }
    }
    TenonCall call = call_;
    call.inputs = inputs.data();
    call.outputs = outputs.data();
    call.scratch = add({.name = "the scratch", .size = scratch_size, .is_writable = true}, nullptr);
    TenonError error{};
    memory_.finish(kernel.run(&call, &error), error);

    for (size_t i = 0; i < staged_.size(); ++i) {
      const Staged& operand = staged_[i];
      Bytes after(operand.image.size());
      memory_.copy(TENON_COPY_TO_HOST, after.data(), {operand.block.get()}, after.size());
      if (std::string damage = find_damage(operand, after); !damage.empty()) return damage;
      if (i < outputs.size())
        memory_.copy(TENON_COPY_TO_DEVICE, &after[operand.offset], operand.home, operand.size);
    }
    return "";
  }

 private:
  // Not so if it is absent, or if the prepared state holds it.
  bool is_given(int input) const {
    const TenonTensor* tensor = node_.inputs[input];
    return tensor != nullptr && (tensor->is_constant == 0 || call_.inputs[input].handle != nullptr);
  }

  bool is_like_output(int input) const {
    if (input >= node_.num_inputs || !is_given(input)) return false;
    const TenonTensor& tensor = *node_.inputs[input];
    return tensor.is_constant == 0 && tensor.dtype == node_.outputs[0]->dtype &&
           std::ranges::equal(dims_of(tensor), dims_of(*node_.outputs[0]));
  }

  TenonMemory stage(const std::string& name, const TenonTensor& tensor, TenonMemory home,
                    const TenonMemory* content, bool is_writable) {
    const auto dtype = static_cast<DType>(tensor.dtype);
    const auto layout = make_layout(dtype, {tensor.dims, tensor.dims + tensor.rank},
                                    {tensor.strides, tensor.strides + tensor.rank});
    return add({.name = name,
                .home = home,
                .layout = layout,
                .size = reach_of(*layout).second,
                .offset = memory_.is_host() ? byte_size(dtype, {}) : 0,
                .is_writable = is_writable},
               content);
  }

  TenonMemory add(Staged operand, const TenonMemory* content) {
    // An odd multiple of the alignment, which shows a kernel that counts on more.
    operand.offset += (kBand / memory_.alignment() | 1) * memory_.alignment();
    Bytes& image = operand.image;
    image.assign(operand.offset + operand.size + kBand,
                 operand.is_writable ? kOutputBand : kPoison);
    std::memset(&image[operand.offset], kPoison, operand.size);
    if (content != nullptr) fetch(*content, *operand.layout, &image[operand.offset]);
    operand.block = memory_.allocate(image.size());
    memory_.copy(TENON_COPY_TO_DEVICE, image.data(), {operand.block.get()}, image.size());
    return staged_.emplace_back(std::move(operand)).place();
  }

  void fetch(TenonMemory content, const TensorLayout& layout, uint8_t* to) const {
    if (layout.is_dense) return memory_.copy(TENON_COPY_TO_HOST, to, content, layout.byte_size);
    const Tensor dense = unwrap(Tensor::allocate(layout.dtype, layout.shape));
    memory_.copy(TENON_COPY_TO_HOST, static_cast<uint8_t*>(dense.data()), content,
                 layout.byte_size);
    copy_elements(dense,
                  unwrap(Tensor::borrow(layout.dtype, layout.shape, to, nullptr, layout.strides)));
  }

  static std::string find_damage(const Staged& operand, const Bytes& after) {
    const size_t end = operand.offset + operand.size;
    const auto differs = [&](size_t from, size_t to) {
      return std::memcmp(&operand.image[from], &after[from], to - from) != 0;
    };
    if (differs(end, after.size())) {
      const auto last = std::mismatch(after.rbegin(), after.rend(), operand.image.rbegin()).first;
      return cat("wrote up to ", after.rend() - last - end, " bytes past the end of ",
                 operand.name);
    }
    if (differs(0, operand.offset)) return cat("wrote before the start of ", operand.name);
    return operand.is_writable || !differs(operand.offset, end) ? ""
                                                                : cat("changed ", operand.name);
  }

  BlockingMemory memory_;
  const TenonCall& call_;
  const TenonNode& node_;
  std::vector<Staged> staged_;  // the outputs come first
};

}  // namespace

std::string run_guarded(const TenonDeviceType& device, const TenonKernel& kernel,
                        const TenonCall& call, size_t scratch_size,
                        std::optional<int> overwritten_input) {
  return GuardedRun(device, call).run(kernel, scratch_size, overwritten_input.value_or(kNone));
}

std::string run_guarded_with_gaps(const TenonDeviceType& device, const TenonKernel& kernel,
                                  const TenonCall& call) {
  AlteredCall altered(call);
  std::vector<Ints> strides(std::min(call.node->num_inputs, 64));
  for (int i = 0; i < std::ssize(strides); ++i) {
    TenonTensor* const tensor = altered.input(i);
    if ((kernel.strided_inputs >> i & 1) == 0 || tensor == nullptr || tensor->is_constant != 0 ||
        info(static_cast<DType>(tensor->dtype)).bits < 8)
      continue;
    strides[i] = strides_with_gaps(dims_of(*tensor));
    tensor->strides = strides[i].data();
  }
  TenonBound bound{.struct_size = sizeof bound};
  TenonError error{};
  if (kernel.bind != nullptr)
    check(plugin_status(kernel.bind(altered.get(), &bound, &error), error));
  const absl::Cleanup destroy = [&] {
    if (bound.destroy != nullptr) bound.destroy(bound.state);
  };
  TenonCall rebound = call;
  rebound.node = altered.get()->node;
  rebound.bound = bound.state;
  return GuardedRun(device, rebound).run(kernel, bound.scratch_size, kNone);
}

}  // namespace tenon::conformance
