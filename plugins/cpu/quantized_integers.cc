// IntegerMatMul and IntegerConv. A matmul is a convolution whose window is one point.
//
// A thread copies the windows of some output points to its scratch memory, one a row, and then
// multiplies those by each panel of weights. oneDNN is not used: without VNNI it adds pairs of
// products in 16 bits whatever the weights are, and those sums saturate.
#include <algorithm>
#include <cstring>
#include <optional>

#include "plugins/cpu/quantized_amx.h"
#include "plugins/cpu/quantized_weights.h"

namespace tenon::cpu {
namespace {

constexpr int kInputZero = 4;
constexpr int kWeightZero = 5;
constexpr int kScale = 6;
constexpr int kResultScale = 7;
constexpr int kResultZero = 8;

constexpr int kSpatialAxes = 3;
// The rows should stay in the second-level cache, beside a panel.
constexpr int64_t kRowBytes = 192 << 10;

int byte_at(const Operand& operand, int64_t index) {
  return operand.dtype() == TENON_DT_INT8 ? operand.data<int8_t>()[index]
                                          : operand.data<uint8_t>()[index];
}

// The runs of an image's first layer are so short that a call would take most of the time.
inline void copy_bytes(const uint8_t* from, int64_t count, uint8_t* to) {
  if (count >= 16 && count <= 32) {
    std::memcpy(to, from, 16);
    std::memcpy(to + count - 16, from + count - 16, 16);
  } else {
    std::memcpy(to, from, count);
  }
}

// Where the rows of the product come from in the input.
class Windows {
 public:
  Windows(const Call& call, const WeightShape& weights)
      : channels_(weights.is_depthwise ? weights.columns : weights.channels),
        pitch_(call.input(0).dim(-1)) {
    if (!is_conv(call)) return;
    const int spatial = call.input(0).rank() - 2;
    for (int i = 0; i < spatial; ++i) {
      Axis& axis = axes_[kSpatialAxes - spatial + i];
      axis = {.size = call.input(0).dim(i + 1),
              .count = call.output().dim(i + 1),
              .window = call.input(kWeights).dim(i + 2),
              .stride = call.integers("strides")[i],
              .dilation = call.integers("dilations")[i],
              .low = call.integers("low")[i]};
      is_pointwise_ = is_pointwise_ && axis.window == 1 && axis.stride == 1 && axis.low == 0 &&
                      axis.size == axis.count;
    }
  }

  bool is_pointwise() const { return is_pointwise_; }
  int64_t length() const { return axes_[0].window * axes_[1].window * axes_[2].window * channels_; }

  // For the windows of `rows` output points from `first`, in rows that are `stride` apart: calls
  // `copy(place in the input, count, place in the rows)` for their runs, and `clear(count, place in
  // the rows)` for those in the padding.
  template <typename Copy, typename Clear>
  void visit(int64_t first, int64_t rows, int64_t stride, const Copy& copy,
             const Clear& clear) const {
    if (is_pointwise_) {
      for (int64_t row = 0; row < rows; ++row)
        copy((first + row) * pitch_, channels_, row * stride);
      return;
    }
    Point point{};
    for (int i = kSpatialAxes; i-- > 0; first /= axes_[i].count) point[i] = first % axes_[i].count;
    for (int64_t row = 0, image = first; row < rows; ++row) {
      visit_window(image, point, row * stride, copy, clear);
      int axis = kSpatialAxes;
      while (--axis >= 0 && ++point[axis] == axes_[axis].count) point[axis] = 0;
      if (axis < 0) ++image;
    }
  }

 private:
  using Point = std::array<int64_t, kSpatialAxes>;

  template <typename Copy, typename Clear>
  void visit_window(int64_t image, const Point& point, int64_t place, const Copy& copy,
                    const Clear& clear) const {
    // Copies, which the bytes that are written cannot be taken to change.
    const auto [depth, height, width] = axes_;
    const int64_t left = width.start(point[2]);
    const bool is_one_run = width.dilation == 1 && channels_ == pitch_ && left >= 0 &&
                            left + width.window <= width.size;
    const int64_t runs = is_one_run ? 1 : width.window;
    const int64_t count = is_one_run ? width.window * channels_ : channels_;
    for (int64_t i = 0, z = depth.start(point[0]); i < depth.window; ++i, z += depth.dilation) {
      for (int64_t j = 0, y = height.start(point[1]); j < height.window;
           ++j, y += height.dilation) {
        const bool is_inside = depth.holds(z) && height.holds(y);
        const int64_t line = ((image * depth.size + z) * height.size + y) * width.size;
        for (int64_t k = 0, x = left; k < runs; ++k, x += width.dilation, place += count) {
          if (is_inside && width.holds(x)) {
            copy((line + x) * pitch_, count, place);
          } else {
            clear(count, place);
          }
        }
      }
    }
  }

  struct Axis {
    bool holds(int64_t position) const { return position >= 0 && position < size; }
    int64_t start(int64_t index) const { return index * stride - low; }

    int64_t size = 1;
    int64_t count = 1;  // of windows
    int64_t window = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t low = 0;
  };

  std::array<Axis, kSpatialAxes> axes_;
  int64_t channels_;  // that are read at each tap
  int64_t pitch_;     // from one point of the input to the next
  bool is_pointwise_ = true;
};

// The work for one set of shapes.
class BoundProduct {
 public:
  // `constant` is null if each run must pack the weights.
  BoundProduct(const Call& call, const PackedWeights* constant)
      : routines_(constant != nullptr ? &constant->routines() : &tile_routines()),
        activation_(clamp_of(call)),
        is_conv_(is_conv(call)),
        constant_(constant),
        shape_(call),
        is_in_fours_(constant != nullptr ? constant->is_in_fours()
                                         : routines_->has_vnni && !shape_.is_depthwise),
        windows_(call, shape_),
        rows_(rows_of(call, shape_)),
        // A depthwise panel reads up to 15 channels past the last.
        stride_((windows_.length() / kTileColumns + 2) * kTileColumns),
        tiling_(call, shape_.groups, rows_, shape_.depth(), shape_.columns,
                std::clamp<int64_t>(kRowBytes / row_bytes(), 30, 120)) {}

  std::string algorithm() const {
    const bool uses_amx = routines_->has_vnni && is_in_fours_ && has_amx() &&
                          std::min(tiling_.tile_rows(), divide_up(shape_.depth(), 4)) >= kAmxSize;
    return std::string(is_in_fours_ ? "8-bit" : "16-bit") + " products, " +
           (uses_amx ? "AMX" : routines_->instruction_set);
  }

  size_t scratch_size() const {
    return tiling_.threads() * thread_bytes() + (constant_ == nullptr ? shape_.bytes(run()) : 0);
  }

  void operator()(const Call& call) const {
    auto* const scratch = static_cast<int8_t*>(call.scratch());
    int8_t* const room = scratch + tiling_.threads() * thread_bytes();
    if (constant_ == nullptr)
      shape_.pack(call.input(kWeights).data<uint8_t>(), run(), tiling_.threads(), room);
    const int8_t* const weights = constant_ == nullptr ? room : constant_->data();
    const Operand zeros = call.input(kWeightZero);
    const auto is_off_centre = [offset = shape_.packed_zero(0)](uint8_t zero) {
      return static_cast<uint8_t>(zero + offset) != 0;
    };
    const bool needs_row_sums =
        !shape_.is_depthwise &&
        std::any_of(zeros.data<uint8_t>(), zeros.data<uint8_t>() + zeros.size(), is_off_centre);

    const Destination destination(*routines_, call);
    const auto compute = [&](int thread, const TilePlace& tile) {
      auto* const own = reinterpret_cast<int32_t*>(scratch + thread * thread_bytes());
      int32_t* const row_sums = needs_row_sums ? own : nullptr;
      void* const rows = own + kMostTileRows;
      const std::array<int32_t, kTileColumns> weight_zeros = zeros_of(zeros, tile);
      const int8_t* const panel = weights + panel_of(tile) * shape_.panel_bytes(run());
      alignas(64) std::array<int32_t, kMostTileRows * kTileColumns> sums;
      if (is_in_fours_) {
        multiply_bytes(call, tile, panel, static_cast<uint8_t*>(rows), row_sums, sums.data());
      } else {
        multiply_centred(call, tile, panel, weight_zeros.data(), static_cast<int16_t*>(rows),
                         row_sums, sums.data());
      }
      finish(call, destination, tile, weight_zeros.data(), row_sums, sums.data());
    };
    tiling_.for_each(std::ref(compute));
  }

 private:
  static int64_t rows_of(const Call& call, const WeightShape& weights) {
    const plugin::Dims dims = call.output().dims();
    const int64_t all = plugin::product(dims.first(dims.size() - 1));
    return is_conv(call) ? all : all / std::max<int64_t>(weights.groups, 1);
  }

  int64_t run() const { return is_in_fours_ ? 4 : shape_.usual_run(); }
  int64_t row_bytes() const { return is_in_fours_ ? stride_ : 2 * stride_; }
  // In whole cache lines.
  int64_t thread_bytes() const {
    return 4 * kMostTileRows + divide_up(tiling_.tile_rows() * row_bytes(), 64) * 64;
  }
  int64_t panel_of(const TilePlace& tile) const {
    return tile.group * shape_.panels() + tile.panel;
  }

  // Batches follow one another, and groups lie side by side.
  int64_t first_point(const TilePlace& tile) const {
    return tile.row + (is_conv_ ? 0 : tile.group * rows_);
  }
  int64_t first_channel(const TilePlace& tile) const {
    return tile.panel * kTileColumns + (is_conv_ ? tile.group * shape_.columns : 0);
  }
  const uint8_t* input_of(const Call& call, const TilePlace& tile) const {
    return call.input(0).data<uint8_t>() + (is_conv_ ? tile.group * shape_.channels : 0);
  }

  std::array<int32_t, kTileColumns> zeros_of(const Operand& zero, const TilePlace& tile) const {
    auto zeros = zero.dtype() == TENON_DT_INT8
                     ? for_columns<int32_t, int8_t>(zero, first_channel(tile), tile.columns)
                     : for_columns<int32_t, uint8_t>(zero, first_channel(tile), tile.columns);
    for (int32_t& each : zeros) each = shape_.packed_zero(each);
    return zeros;
  }

  // `copies` and `row_sums`, which may be null, last from one tile of a thread to the next.
  void multiply_bytes(const Call& call, const TilePlace& tile, const int8_t* panel, uint8_t* copies,
                      int32_t* row_sums, int32_t* sums) const {
    const uint8_t* input = input_of(call, tile);
    const bool is_signed = call.input(0).dtype() == TENON_DT_INT8;
    const int zero = byte_at(call.input(kInputZero), 0);
    const int64_t length = windows_.length();
    ByteRows rows = {copies, tile.rows, stride_, is_signed ? zero + 128 : zero};
    if (windows_.is_pointwise() && !is_signed && length % 4 == 0) {
      rows.stride = call.input(0).dim(-1);
      rows.values = input + first_point(tile) * rows.stride;
    } else if (tile.has_new_rows) {
      windows_.visit(
          first_point(tile), tile.rows, stride_,
          [=](int64_t from, int64_t count, int64_t to) {
            copy_bytes(input + from, count, copies + to);
          },
          [=](int64_t count, int64_t to) { std::memset(copies + to, zero, count); });
      for (int64_t row = 0; row < tile.rows; ++row) {
        uint8_t* const out = copies + row * stride_;
        std::memset(out + length, 0, kTileColumns);
        for (int64_t i = 0; is_signed && i < length; i += kTileColumns) {
          for (int64_t j = 0; j < kTileColumns; ++j) out[i + j] ^= 0x80;
        }
      }
    }
    if (tile.has_new_rows && row_sums != nullptr) routines_->sum_byte_rows(rows, length, row_sums);
    const FoursPanel fed = {.weights = panel, .steps = divide_up(length, 4)};
    routines_->multiply_fours(rows, constant_ != nullptr ? constant_->fours(panel_of(tile)) : fed,
                              sums);
  }

  void multiply_centred(const Call& call, const TilePlace& tile, const int8_t* panel,
                        const int32_t* weight_zeros, int16_t* copies, int32_t* row_sums,
                        int32_t* sums) const {
    CentredRows rows = {copies, tile.rows, stride_};
    if (tile.has_new_rows) {
      const uint8_t* input = input_of(call, tile);
      const bool is_signed = call.input(0).dtype() == TENON_DT_INT8;
      const int zero = byte_at(call.input(kInputZero), 0);
      windows_.visit(
          first_point(tile), tile.rows, stride_,
          [&](int64_t from, int64_t count, int64_t to) {
            routines_->centre(input + from, is_signed, zero, count, copies + to);
          },
          [&](int64_t count, int64_t to) { std::fill_n(copies + to, count, 0); });
      for (int64_t row = 0; row < tile.rows; ++row)
        std::fill_n(copies + row * stride_ + windows_.length(), kTileColumns, 0);
      if (row_sums != nullptr) routines_->sum_rows(rows, shape_.depth(), row_sums);
    }
    if (!shape_.is_depthwise)
      return routines_->multiply_pairs(rows, panel, divide_up(shape_.depth(), 2), sums);
    rows.values += first_channel(tile);
    routines_->multiply_channels(rows, shape_.columns, panel, weight_zeros, shape_.taps, sums);
  }

  void finish(const Call& call, const Destination& destination, const TilePlace& tile,
              const int32_t* weight_zeros, const int32_t* row_sums, int32_t* sums) const {
    const int64_t channel = first_channel(tile);
    const auto scales = for_columns<float, float>(call.input(kScale), channel, tile.columns);
    LastStage stage = {.has_integer_sums = true,
                       .row_sums = row_sums,
                       .zeros = weight_zeros,
                       .scales = scales.data(),
                       .activation = activation_};
    if (call.input(kResultScale)) {
      stage.result_scale = *call.input(kResultScale).data<float>();
      stage.result_zero = byte_at(call.input(kResultZero), 0);
    }
    destination.finish(tile, first_point(tile), channel, stage, sums);
  }

  const TileRoutines* routines_;
  Activation activation_;
  bool is_conv_;
  const PackedWeights* constant_;
  WeightShape shape_;
  bool is_in_fours_;
  Windows windows_;
  int64_t rows_;    // in a group
  int64_t stride_;  // of the copied rows, in elements
  Tiling tiling_;
};

class IntegerProduct {
 public:
  static void accept(const Call& call) {
    if (is_conv(call) && call.input(0).rank() > kSpatialAxes + 2)
      plugin::decline("more than 3 spatial axes");
    (void)clamp_of(call);
  }

  explicit IntegerProduct(const Call& call) {
    if (call.input(kWeights).constant() != nullptr) weights_.emplace(call);
  }

  uint64_t copied_inputs() const { return weights_ ? 1 << kWeights : 0; }
  uint64_t restorable_inputs() const { return copied_inputs(); }
  void restore(int /*input*/, void* codes) const {
    weights_->restore(static_cast<uint8_t*>(codes));
  }

  Launch bind(const Call& call) const {
    const BoundProduct product(call, weights_ ? &*weights_ : nullptr);
    return {
        .run = product, .scratch_size = product.scratch_size(), .algorithm = product.algorithm()};
  }

 private:
  std::optional<PackedWeights> weights_;
};

}  // namespace

void add_integer_product_kernels(Registrar& registrar) {
  for (const auto& [op, name] :
       {std::pair("IntegerMatMul", "integer_matmul"), {"IntegerConv", "integer_convolution"}}) {
    registrar.add_kernel<IntegerProduct>({.op = op,
                                          .name = name,
                                          .flags = TENON_KERNEL_EMPTY_INPUTS,
                                          .overwritable_inputs = 1 << kResidual});
  }
}

}  // namespace tenon::cpu
