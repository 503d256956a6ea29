#include "core/growth.h"

#include <atomic>
#include <bit>
#include <cstring>

#include "core/tensor_parts.h"

namespace tenon {
namespace {

struct Room {
  HostMemory memory;
  int64_t axis = 0;
  int64_t capacity = 0;
  // No tensor that is alive reaches past it.
  std::atomic<int64_t> watermark = 0;
};

// The rows that one tensor has added to a room. It is the deleter of that tensor's owner, and gives
// them back if none were added behind them.
struct Claim {
  void operator()(void* /*data*/) const {
    int64_t expected = layout->shape[room->axis];
    room->watermark.compare_exchange_strong(expected, first);
  }

  std::shared_ptr<Room> room;
  std::shared_ptr<const TensorLayout> layout;
  int64_t first;
};

// Doubling makes the rows that are copied fewer than twice those that are added.
int64_t capacity_for(int64_t length) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
}

Ints with_room(std::span<const int64_t> shape, int64_t axis) {
  Ints whole(shape.begin(), shape.end());
  whole[axis] = capacity_for(whole[axis]);
  return whole;
}

// Null also for a reshape of a grown tensor, which shares its storage.
const Claim* claim_of(const Tensor& tensor) {
  const Claim* claim = tensor ? std::get_deleter<Claim>(storage_of(tensor).owner) : nullptr;
  return claim != nullptr && claim->layout == TensorParts::layout(tensor) ? claim : nullptr;
}

// Null if `past` cannot grow to `length` where it is. No two tensors in a room have one length,
// since either would give back the other's rows.
std::shared_ptr<Room> claim_rows(const Tensor& past, int64_t axis, int64_t length) {
  const Claim* const claim = claim_of(past);
  int64_t expected = past.shape()[axis];
  const bool fits = claim != nullptr && claim->room->axis == axis && length > expected &&
                    claim->room->capacity == capacity_for(length);
  return fits && claim->room->watermark.compare_exchange_strong(expected, length) ? claim->room
                                                                                  : nullptr;
}

std::shared_ptr<Room> room_with_copy(const Tensor& past, const TensorLayout& layout, int64_t axis) {
  auto room = std::make_shared<Room>();
  room->memory = HostMemory(byte_size(layout.dtype, with_room(layout.shape, axis)));
  room->axis = axis;
  room->capacity = capacity_for(layout.shape[axis]);
  room->watermark = layout.shape[axis];
  auto storage = std::make_shared<TensorStorage>();
  storage->data = room->memory.data();
  transfer(past, TensorParts::join(make_layout(layout.dtype, past.shape(), layout.strides),
                                   std::move(storage)));
  return room;
}

}  // namespace

Ints strides_with_room(std::span<const int64_t> shape, int64_t axis) {
  element_count(shape);  // checks the limits
  return dense_strides(with_room(shape, axis));
}

Tensor grow(const Tensor& past, std::shared_ptr<const TensorLayout> layout, int64_t axis) {
  std::shared_ptr<Room> room = claim_rows(past, axis, layout->shape[axis]);
  if (!room) room = room_with_copy(past, *layout, axis);
  auto storage = std::make_shared<TensorStorage>();
  storage->data = room->memory.data();
  storage->owner = {storage->data, Claim{std::move(room), layout, past.shape()[axis]}};
  storage->is_read_only = true;
  return TensorParts::join(std::move(layout), std::move(storage));
}

void write_rows(const Tensor& grown, int64_t axis, int64_t first, int64_t count,
                const void* values) {
  const TensorLayout& layout = layout_of(grown);
  if (layout.size == 0 || count == 0) return;
  const int64_t row_size = layout.strides[axis] * info(layout.dtype).size();
  const int64_t line_size = capacity_for(layout.shape[axis]) * row_size;
  const int64_t lines = element_count(std::span(layout.shape).first(axis));
  const auto* const from = static_cast<const std::byte*>(values);
  auto* const to = static_cast<std::byte*>(grown.data()) + first * row_size;
  for (int64_t line = 0; line < lines; ++line)
    std::memcpy(to + line * line_size, from + line * count * row_size, count * row_size);
}

bool is_grown(const Tensor& tensor) { return claim_of(tensor) != nullptr; }

}  // namespace tenon
