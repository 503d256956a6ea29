// Cast and Gather for the types that loop programs lack.
#include <cstring>

#include "plugins/cpu/quantized.h"
#include "plugins/cpu/threads.h"
#include "tenon/plugin/elements.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelElements = 1 << 16;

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
      const int64_t from = (outer * size + plugin::checked_index(index, size)) * length;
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

}  // namespace

void add_packed_element_kernels(Registrar& registrar) {
  registrar.add_function<run_table_cast, accept_table_cast>({.op = "Cast", .name = "table_cast"});
  registrar.add_function<run_packed_gather, accept_packed_gather>(
      {.op = "Gather", .name = "packed_gather"});
}

}  // namespace tenon::cpu
