// Conv and FusedConv through cuDNN, with channels last. What this declines, the host decomposes.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "plugins/cuda/device.h"
#include "plugins/cuda/dnn.h"
#include "plugins/cuda/kernels.h"
#include "plugins/cuda/options.h"
#include "plugins/cuda/queue.h"
#include "tenon/plugin/batches.h"

namespace tenon::cuda {
namespace {

using plugin::Call;
using plugin::decline;
using plugin::Operand;

constexpr int kWeights = 1;
constexpr float kOne = 1;
constexpr float kZero = 0;

template <typename T>
using Descriptor = std::unique_ptr<T, cudnnStatus_t (*)(T*)>;

template <typename T>
Descriptor<T> make(cudnnStatus_t (*create)(T**), cudnnStatus_t (*destroy)(T*)) {
  T* made = nullptr;
  check(create(&made), "make a descriptor");
  return {made, destroy};
}

int narrowed(int64_t size) {
  if (size > plugin::kMaxBlasExtent) decline("cuDNN takes fewer than 2^31 elements; turn it off");
  return static_cast<int>(size);
}

// `dims` are [N, H, W, C].
Descriptor<cudnnTensorStruct> describe_image(plugin::Dims dims) {
  (void)narrowed(plugin::product(dims));
  auto image = make(dnn().cudnnCreateTensorDescriptor, dnn().cudnnDestroyTensorDescriptor);
  check(dnn().cudnnSetTensor4dDescriptor(image.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT,
                                         narrowed(dims[0]), narrowed(dims[3]), narrowed(dims[1]),
                                         narrowed(dims[2])),
        "describe an image");
  return image;
}

// From [K, C, H, W] to [K, H, W, C].
std::vector<float> with_channels_last(const Operand& weights) {
  const int64_t channels = weights.dim(1);
  const int64_t taps = weights.dim(2) * weights.dim(3);
  std::vector<float> packed(weights.size());
  for (int64_t from = 0; from < weights.size(); ++from) {
    const int64_t filter = from / (channels * taps);
    const int64_t to = (filter * taps + from % taps) * channels + from / taps % channels;
    packed[to] = weights.constant<float>()[from];
  }
  return packed;
}

// The descriptors for one set of shapes. Make and run it within a DeviceScope.
class Plan {
 public:
  explicit Plan(const Call& call)
      : source_(describe_image(call.input(0).dims())),
        result_(describe_image(call.output().dims())),
        bias_(describe_image({{1, 1, 1, call.output().dim(3)}})),
        filter_(make(dnn().cudnnCreateFilterDescriptor, dnn().cudnnDestroyFilterDescriptor)),
        convolution_(
            make(dnn().cudnnCreateConvolutionDescriptor, dnn().cudnnDestroyConvolutionDescriptor)),
        activation_(
            make(dnn().cudnnCreateActivationDescriptor, dnn().cudnnDestroyActivationDescriptor)) {
    const Dnn& api = dnn();
    const Operand weights = call.input(kWeights);
    const auto along = [&](const char* name, int axis) {
      return narrowed(call.integers(name)[axis]);
    };
    check(api.cudnnSetFilter4dDescriptor(filter_.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC,
                                         narrowed(weights.dim(0)), narrowed(weights.dim(1)),
                                         narrowed(weights.dim(2)), narrowed(weights.dim(3))),
          "describe the weights");
    check(api.cudnnSetConvolution2dDescriptor(convolution_.get(), along("low", 0), along("low", 1),
                                              along("strides", 0), along("strides", 1),
                                              along("dilations", 0), along("dilations", 1),
                                              CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "describe the convolution");
    check(api.cudnnSetConvolutionGroupCount(convolution_.get(), narrowed(call.integer("groups"))),
          "describe the convolution");
    // The default would permit TF32.
    const bool is_exact = call.settings().tf32 == 0;
    check(api.cudnnSetConvolutionMathType(convolution_.get(),
                                          is_exact ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH),
          "describe the convolution");
    const bool has_relu = activation_of(call) == "Relu";
    check(api.cudnnSetActivationDescriptor(
              activation_.get(), has_relu ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
              CUDNN_PROPAGATE_NAN, 0),
          "describe the activation");

    check(api.cudnnGetConvolutionForwardWorkspaceSize(
              borrow_dnn_handle(Device::of(call).index()).get(), source_.get(), filter_.get(),
              convolution_.get(), result_.get(), kAlgorithm, &workspace_size_),
          "plan the convolution");
  }

  size_t workspace_size() const { return workspace_size_; }

  void enqueue(const Call& call, const void* weights) const {
    const Dnn& api = dnn();
    Queue& queue = Queue::of(call);
    if (!queue.dnn_handle()) {
      const auto borrowed = borrow_dnn_handle(Device::of(call).index());
      check(api.cudnnSetStream(borrowed.get(), queue.stream()), "give cuDNN a stream");
      queue.dnn_handle() = borrowed;
    }
    auto* const handle = static_cast<cudnnHandle_t>(queue.dnn_handle().get());
    const char* const x = address_of(call.input(0));
    char* const y = address_of(call.output());
    char* const workspace = workspace_size_ > 0 ? device_address(call.scratch_memory()) : nullptr;
    if (!call.input(kBias)) {
      return check(api.cudnnConvolutionForward(handle, &kOne, source_.get(), x, filter_.get(),
                                               weights, convolution_.get(), kAlgorithm, workspace,
                                               workspace_size_, &kZero, result_.get(), y),
                   "convolve");
    }
    const char* const residual = address_of(call.input(kResidual));
    check(api.cudnnConvolutionBiasActivationForward(
              handle, &kOne, source_.get(), x, filter_.get(), weights, convolution_.get(),
              kAlgorithm, workspace, workspace_size_, residual != nullptr ? &kOne : &kZero,
              result_.get(), residual != nullptr ? residual : y, bias_.get(),
              address_of(call.input(kBias)), activation_.get(), result_.get(), y),
          "convolve");
  }

 private:
  // It repeats its bits, and it is the only one that takes a bias without an activation.
  static constexpr auto kAlgorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;

  Descriptor<cudnnTensorStruct> source_;
  Descriptor<cudnnTensorStruct> result_;
  Descriptor<cudnnTensorStruct> bias_;
  Descriptor<cudnnFilterStruct> filter_;
  Descriptor<cudnnConvolutionStruct> convolution_;
  Descriptor<cudnnActivationStruct> activation_;
  size_t workspace_size_ = 0;
};

void expect_cudnn_to_start(Device& device) {
  try {
    const DeviceScope scope(device.index());
    (void)borrow_dnn_handle(device.index());
  } catch (const plugin::Error& error) {
    decline(error.what());
  }
}

class Convolution {
 public:
  static void accept(const Call& call) {
    if (!options().cudnn) decline("the option cuda.cudnn is off");
    const TenonDType dtype = call.output().dtype();
    // In float16 it turns some infinities into 0.
    if (dtype != TENON_DT_FLOAT) plugin::decline_type(dtype);
    if (call.output().rank() != 4) decline("other than 2 spatial axes");
    if (!call.input(kWeights).is_constant()) decline("the weights are not constant");
    const plugin::Dims low = call.integers("low");
    if (!std::ranges::equal(low, call.integers("high")) ||
        std::ranges::min(low) == TENON_UNKNOWN_DIM)
      decline("the padding may differ between the sides");
    expect_at_most_relu(call);
    if (!call.input(kBias) && (call.input(kResidual) || !activation_of(call).empty()))
      decline("an epilogue without a bias");
    expect_cudnn_to_start(Device::of(call));
  }

  explicit Convolution(const Call& call) {
    const std::vector<float> packed = with_channels_last(call.input(kWeights));
    weights_ = Device::of(call).memory().upload(packed.data(), packed.size() * sizeof(float));
  }

  static uint64_t copied_inputs() { return 1 << kWeights; }

  plugin::Launch bind(const Call& call) const {
    const DeviceScope scope(Device::of(call).index());
    const auto plan = std::make_shared<const Plan>(call);
    const auto run = [this, plan](const Call& step) {
      const DeviceScope running(Device::of(step).index());
      plan->enqueue(step, weights_.get());
    };
    // The library does not say whether it takes up the permission.
    const bool tf32 = call.settings().tf32 != 0;
    return {.run = run,
            .scratch_size = plan->workspace_size(),
            .algorithm = "implicit GEMM",
            .precision = tf32 ? "tf32" : ""};
  }

 private:
  std::shared_ptr<void> weights_;
};

}  // namespace

void add_convolution_kernels(plugin::Registrar& registrar) {
  for (const char* op : {"Conv", "FusedConv"}) {
    registrar.add_kernel<Convolution>({.op = op,
                                       .name = "cudnn_convolution",
                                       .flags = TENON_KERNEL_USES_TF32,
                                       .overwritable_inputs = 1 << kResidual});
  }
}

}  // namespace tenon::cuda
