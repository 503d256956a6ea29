#include "plugins/cpu/quantized.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "plugins/cpu/threads.h"
#include "tenon/plugin/elements.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelProducts = 1 << 17;
constexpr int64_t kMinParallelElements = 1 << 16;

// Loops have no types under 8 bits and no float8.
void accept_table_cast(const Call& call) {
  const TenonDType from = call.input(0).dtype();
  const int bits = plugin::bit_width(from);
  const bool is_in_loops = plugin::visit_scalar_type(from, [](auto /*zero*/) {});
  if (bits == 0 || bits > 8 || is_in_loops || call.output().dtype() != TENON_DT_FLOAT)
    plugin::decline_type(from);
}

void run_table_cast(const Call& call) {
  const float* values = values_of_codes(call.input(0).dtype());
  const int bits = plugin::bit_width(call.input(0).dtype());
  const void* codes = call.input(0).data();
  auto* out = call.output().data<float>();
  const int64_t size = call.output().size();
  parallel_for(size < kMinParallelElements ? 1 : thread_count(call), size,
               [=](int /*thread*/, int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) out[i] = values[code_at(codes, i, bits)];
               });
}

void accept_packed_gather(const Call& call) {
  const int bits = plugin::bit_width(call.input(0).dtype());
  if (bits == 0 || bits >= 8) plugin::decline_type(call.input(0).dtype());
}

void run_packed_gather(const Call& call) {
  const Operand table = call.input(0);
  const Operand indices = call.input(1);
  const int64_t axis = call.integer("axis");
  const int64_t size = table.dim(axis);
  const int64_t length = plugin::product(table.dims().subspan(axis + 1));
  const int bits = plugin::bit_width(table.dtype());
  const auto* codes = table.data<uint8_t>();
  auto* out = call.output().data<uint8_t>();
  int64_t to = 0;
  for (int64_t outer = 0; outer < plugin::product(table.dims().first(axis)); ++outer) {
    for (int64_t i = 0, count = indices.size(); i < count; ++i, to += length) {
      const int64_t index = indices.dtype() == TENON_DT_INT32 ? indices.data<int32_t>()[i]
                                                              : indices.data<int64_t>()[i];
      if (index < -size || index >= size) plugin::fail_index(index, size);
      const int64_t from = (outer * size + (index < 0 ? index + size : index)) * length;
      if (length * bits % 8 == 0) {
        std::memcpy(out + to * bits / 8, codes + from * bits / 8, length * bits / 8);
        continue;
      }
      for (int64_t k = 0; k < length; ++k)
        plugin::store_packed(out, to + k, bits, plugin::load_packed(codes, from + k, bits));
    }
  }
  plugin::clear_padding(out, to, bits);
}

void copy_rows(const void* from, int64_t from_stride, void* to, int64_t to_stride,
               const TilePlace& tile, int64_t width) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_stride * width,
                static_cast<const char*>(from) + row * from_stride * width, tile.columns * width);
  }
}

}  // namespace

int packing_threads(const Call& call, int64_t bytes) {
  return bytes < kMinParallelElements ? 1 : thread_count(call);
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
  registrar.add_function<run_table_cast, accept_table_cast>({.op = "Cast", .name = "table_cast"});
  registrar.add_function<run_packed_gather, accept_packed_gather>(
      {.op = "Gather", .name = "packed_gather"});
}

}  // namespace tenon::cpu
