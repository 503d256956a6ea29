#include "plugins/cpu/quantized.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "plugins/cpu/threads.h"
#include "tenon/plugin/elements.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelProducts = 1 << 17;
constexpr int64_t kMinParallelBytes = 1 << 16;

void copy_rows(const void* from, int64_t from_stride, void* to, int64_t to_stride,
               const TilePlace& tile, int64_t width) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_stride * width,
                static_cast<const char*>(from) + row * from_stride * width, tile.columns * width);
  }
}

}  // namespace

int packing_threads(const Call& call, int64_t bytes) {
  return bytes < kMinParallelBytes ? 1 : thread_count(call);
}

Activation clamp_of(const Call& call) {
  const Activation activation = Activation::of(call);
  if (!activation.is_clamp()) plugin::decline("an activation other than Relu or Clip");
  return activation;
}

const float* values_of_codes(TenonDType dtype) {
  const float* result = nullptr;
  plugin::visit_element_type(dtype, [&]<typename T>(T /*zero*/) {
    if constexpr (sizeof(T) <= 2 && !std::is_same_v<T, bool>) {
      // Never destroyed, so that models may outlive main.
      static const auto* const table = [&] {
        auto* values = new std::vector<float>(size_t{1} << plugin::bit_width(dtype));
        for (size_t i = 0; i < values->size(); ++i) {
          const auto code = static_cast<std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>>(i);
          (*values)[i] = plugin::convert_element<float>(std::bit_cast<T>(code));
        }
        return values;
      }();
      result = table->data();
    }
  });
  return result;
}

Tiling::Tiling(const Call& call, int64_t groups, int64_t rows, int64_t depth, int64_t columns,
               int64_t most_rows)
    : groups_(groups), rows_(rows), columns_(columns) {
  const int64_t steps = std::max<int64_t>(divide_up(rows, kRegisterRows), 1);
  tile_rows_ = divide_up(steps, divide_up(steps, most_rows / kRegisterRows)) * kRegisterRows;
  const int64_t results = groups * rows * columns;
  threads_ = results < kMinParallelProducts / (depth + 1) ? 1 : thread_count(call);
}

void Tiling::for_each(const std::function<void(int, const TilePlace&)>& body) const {
  const int64_t panels = divide_up(columns_, kTileColumns);
  const int64_t strips = divide_up(rows_, tile_rows_);
  const auto run = [&](int thread, Tasks& tasks) {
    TilePlace tile{};
    int64_t strip_start = -panels;
    while (const std::optional<int64_t> task = tasks.next()) {
      tile.has_new_rows = *task < strip_start || *task >= strip_start + panels;
      if (tile.has_new_rows) {
        const int64_t strip = *task / panels;
        strip_start = strip * panels;
        tile.group = strip / strips;
        tile.row = strip % strips * tile_rows_;
        tile.rows = std::min(tile_rows_, rows_ - tile.row);
      }
      tile.panel = *task - strip_start;
      tile.columns = std::min(kTileColumns, columns_ - tile.panel * kTileColumns);
      body(thread, tile);
    }
  };
  parallel_tasks(threads_, groups_ * strips * panels, std::ref(run));
}

Destination::Destination(const TileRoutines& routines, const Call& call)
    : routines_(&routines),
      bias_(call.input(kBias)),
      residual_(static_cast<const float*>(address_of(call.input(kResidual)))),
      output_(call.output().data<char>()),
      dtype_(call.output().dtype()),
      width_(plugin::bit_width(dtype_) / 8),
      stride_(call.output().dim(-1)) {}

void Destination::finish(const TilePlace& tile, int64_t row, int64_t channel, LastStage stage,
                         const void* sums) const {
  const int64_t place = row * stride_ + channel;
  const auto bias = for_columns<float, float>(bias_, channel, tile.columns);
  stage.rows = tile.rows;
  stage.bias = bias.data();
  stage.residual = residual_ != nullptr ? residual_ + place : nullptr;
  stage.output = output_ + place * width_;
  stage.stride = stride_;
  stage.dtype = dtype_;
  if (tile.columns == kTileColumns) return routines_->finish(sums, stage);

  // A narrow tile is finished in a full one.
  std::array<float, kMostTileRows * kTileColumns> addends;
  std::array<float, kMostTileRows * kTileColumns> results;
  LastStage full = stage;
  full.output = results.data();
  full.stride = kTileColumns;
  if (residual_ != nullptr) {
    std::fill_n(addends.data(), tile.rows * kTileColumns, 0.0F);
    copy_rows(stage.residual, stage.stride, addends.data(), kTileColumns, tile, sizeof(float));
    full.residual = addends.data();
  }
  routines_->finish(sums, full);
  copy_rows(results.data(), kTileColumns, stage.output, stage.stride, tile, width_);
}

void add_quantized_kernels(Registrar& registrar) {
  add_integer_product_kernels(registrar);
  add_block_matmul_kernel(registrar);
}

}  // namespace tenon::cpu
