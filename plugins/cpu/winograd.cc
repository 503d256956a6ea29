// 3x3 convolutions by Winograd's F(2x2, 3x3), which needs 16 multiplications where the direct form
// needs 36. The multiplications are 16 matmuls, which oneDNN does.
#include <algorithm>
#include <deque>

#include "plugins/cpu/denormals.h"
#include "plugins/cpu/packed_convolution.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/winograd_transforms.h"

namespace tenon::cpu {
namespace {

// With fewer channels the transforms cost more than the matmuls save; on a smaller image, reading
// the larger weights does.
constexpr int64_t kMinChannels = 64;
constexpr int64_t kMinImageSide = 10;
constexpr int64_t kTypicalTiles = 64;

// [O, I, 3, 3] becomes [16, O, I]: G g G', with the rows of G as below.
std::vector<float> transformed_weights(const Call& call) {
  const auto widen = [](double a, double b, double c) {
    return std::array{a, (a + b + c) / 2, (a - b + c) / 2, c};
  };
  const int64_t filters = call.input(1).dim(0) * call.input(1).dim(1);
  const auto* weights = call.input(1).constant<float>();
  std::vector<float> result(kTilePoints * filters);
  // A few filters at a time: the 16 planes are far apart, and would evict one another from the
  // cache.
  constexpr int64_t kBlock = kWinogradChannelStep;
  parallel_for(thread_count(call), filters / kBlock,
               [&](int /*thread*/, int64_t begin, int64_t end) {
                 std::array<std::array<float, kBlock>, kTilePoints> block{};
                 for (int64_t first = begin * kBlock; first < end * kBlock; first += kBlock) {
                   for (int64_t i = 0; i < kBlock; ++i) {
                     const float* g = weights + 9 * (first + i);
                     const std::array columns = {widen(g[0], g[3], g[6]), widen(g[1], g[4], g[7]),
                                                 widen(g[2], g[5], g[8])};
                     for (int row = 0; row < 4; ++row) {
                       const auto values = widen(columns[0][row], columns[1][row], columns[2][row]);
                       for (int column = 0; column < 4; ++column)
                         block[4 * row + column][i] = static_cast<float>(values[column]);
                     }
                   }
                   for (int point = 0; point < kTilePoints; ++point)
                     std::ranges::copy(block[point], &result[point * filters + first]);
                 }
               });
  return result;
}

// The tiles that cover the output, image by image and row by row.
class Tiling {
 public:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  explicit Tiling(const Operand& output)
      : images_(output.dim(0)), rows_((output.dim(1) + 1) / 2), columns_((output.dim(2) + 1) / 2) {}

  int64_t size() const { return images_ * rows_ * columns_; }
  // The floats from one point's matrix of tiles by channels to the next's. The extra cache line
  // keeps the 16 matrices from competing for the same places in the cache.
  int64_t plane_size(const Operand& image) const {
    return size() * image.dim(3) + kWinogradChannelStep;
  }
  Corner corner(int64_t tile) const {
    return {tile / (rows_ * columns_), tile / columns_ % rows_ * 2, tile % columns_ * 2};
  }

 private:
  int64_t images_;
  int64_t rows_;
  int64_t columns_;
};

// Null outside the image, or if the operand is absent.
float* pixel_of(const Operand& operand, int64_t image, int64_t y, int64_t x) {
  if (!operand || y < 0 || y >= operand.dim(1) || x < 0 || x >= operand.dim(2)) return nullptr;
  return operand.data<float>() +
         ((image * operand.dim(1) + y) * operand.dim(2) + x) * operand.dim(3);
}

class Winograd {
 public:
  static void accept(const Call& call) {
    const Operand weights = call.input(1);
    const auto all_ones = [&](const char* name) { return plugin::product(call.ints(name)) == 1; };
    if (weights.rank() != 4 || !weights.is_constant() || weights.dim(2) != 3 ||
        weights.dim(3) != 3 || !all_ones("strides") || !all_ones("dilations") ||
        !all_ones("groups")) {
      plugin::decline("not a plain 3x3 convolution with constant weights");
    }
    for (const int axis : {0, 1}) {
      const int64_t side = call.output().dim(axis + 1);
      if (weights.dim(axis) < kMinChannels || weights.dim(axis) % kWinogradChannelStep != 0 ||
          (side != TENON_UNKNOWN_DIM && side < kMinImageSide)) {
        plugin::decline("too small to gain");
      }
    }
    if (!Activation::of(call).is_clamp()) plugin::decline("the activation is not a clamp");
  }

  explicit Winograd(const Call& call)
      : activation_(Activation::of(call)), zeros_(call.input(1).dim(1)) {
    const std::vector<float> weights = transformed_weights(call);
    for (size_t start = 0; start < weights.size(); start += weights.size() / kTilePoints) {
      products_.emplace_back(call, Epilogue(), product_shape(call, kTypicalTiles), &weights[start]);
    }
  }

  uint64_t copied_inputs() const { return products_[0].copied_inputs(); }

  Launch bind(const Call& call) const {
    const Tiling tiling(call.output());
    // The 16 have one shape, so they all choose the same primitive and layout.
    std::vector<PackedConvolution::Choice> choices;
    for (const PackedConvolution& product : products_)
      choices.push_back(product.choose(call, product_shape(call, tiling.size())));
    const int64_t input_plane = tiling.plane_size(call.input(0));
    const int64_t output_plane = tiling.plane_size(call.output());
    const auto run = [=, this, top = call.ints("low")[0], left = call.ints("low")[1]](
                         const Primitive& primitive, const Call& step) {
      const FlushDenormals flushing(step);  // once, for all the products
      auto* inputs = static_cast<float*>(primitive.end_of_scratch(step));
      float* outputs = inputs + kTilePoints * input_plane;
      transform_inputs(step, tiling, top, left, inputs);
      for (int point = 0; point < kTilePoints; ++point) {
        primitive.run(step, {{DNNL_ARG_SRC, inputs + point * input_plane},
                             {DNNL_ARG_WEIGHTS, choices[point].weights.get_data_handle()},
                             {DNNL_ARG_DST, outputs + point * output_plane}});
      }
      transform_outputs(step, tiling, outputs);
    };
    return choices[0].primitive.launch(run,
                                       kTilePoints * (input_plane + output_plane) * sizeof(float));
  }

 private:
  static ConvolutionShape product_shape(const Call& call, int64_t tiles) {
    return ConvolutionShape::of_matmul(tiles, call.input(1).dim(1), call.input(1).dim(0));
  }

  void transform_inputs(const Call& call, const Tiling& tiling, int64_t top, int64_t left,
                        float* points) const {
    const Operand input = call.input(0);
    parallel_for(
        thread_count(call), tiling.size(), [&](int /*thread*/, int64_t begin, int64_t end) {
          std::array<const float*, kTilePoints> pixels{};
          for (int64_t tile = begin; tile < end; ++tile) {
            const Tiling::Corner corner = tiling.corner(tile);
            for (int i = 0; i < kTilePoints; ++i) {
              const float* pixel =
                  pixel_of(input, corner.image, corner.y - top + i / 4, corner.x - left + i % 4);
              pixels[i] = pixel != nullptr ? pixel : zeros_.data();
            }
            transform_input_tile(pixels, input.dim(3), points + tile * input.dim(3),
                                 tiling.plane_size(input));
          }
        });
  }

  void transform_outputs(const Call& call, const Tiling& tiling, const float* points) const {
    const Operand output = call.output();
    parallel_for(
        thread_count(call), tiling.size(), [&](int /*thread*/, int64_t begin, int64_t end) {
          OutputTile places{.bias = static_cast<const float*>(address_of(call.input(kBias))),
                            .low = activation_.low,
                            .high = activation_.high};
          for (int64_t tile = begin; tile < end; ++tile) {
            const Tiling::Corner corner = tiling.corner(tile);
            for (int i = 0; i < 4; ++i) {
              places.pixels[i] = pixel_of(output, corner.image, corner.y + i / 2, corner.x + i % 2);
              places.residuals[i] =
                  pixel_of(call.input(kResidual), corner.image, corner.y + i / 2, corner.x + i % 2);
            }
            transform_output_tile(points + tile * output.dim(3), tiling.plane_size(output),
                                  output.dim(3), places);
          }
        });
  }

  Activation activation_;
  std::vector<float> zeros_;  // a pixel of padding
  std::deque<PackedConvolution> products_;
};

}  // namespace

void add_winograd_kernels(Registrar& registrar) {
  for (const char* op : {"Conv", "FusedConv"}) {
    registrar.add_kernel<Winograd>({.op = op,
                                    .name = "winograd",
                                    .dtype = TENON_DT_FLOAT,
                                    .priority = 1,
                                    .overwritable_inputs = 1 << kResidual});
  }
}

}  // namespace tenon::cpu
