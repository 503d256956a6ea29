#include "plugins/cpu/tiles.h"

#include <cstring>

namespace tenon::cpu {
namespace {

// An integer that may stand for an element of any type of its size.
template <typename T>
struct Word {
  using Type [[gnu::may_alias]] = T;
};

template <typename T>
void copy_words(TileView from, TileView to, int64_t rows, int64_t columns) {
  using Element = typename Word<T>::Type;
  for (int64_t row = 0; row < rows; ++row) {
    const auto* source = reinterpret_cast<const Element*>(from.data) + row * from.row_stride;
    auto* target = reinterpret_cast<Element*>(to.data) + row * to.row_stride;
    if (to.column_stride == 1 && from.column_stride == 1) {
      std::memmove(target, source, columns * sizeof(T));
    } else if (to.column_stride == 1 && from.column_stride == 0) {
      const T value = *source;
      for (int64_t i = 0; i < columns; ++i) target[i] = value;
    } else {
      for (int64_t i = 0; i < columns; ++i)
        target[i * to.column_stride] = source[i * from.column_stride];
    }
  }
}

// For a source that is contiguous down its columns: four by four, along its lines.
void transpose_words(TileView from, TileView to, int64_t rows, int64_t columns) {
  using Four [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = uint32_t;
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t column = 0; column < whole_columns; column += 4) {
    for (int64_t row = 0; row < whole_rows; row += 4) {
      const auto in = [&](int i) -> Four {
        return *reinterpret_cast<const Four*>(from.data +
                                              ((column + i) * from.column_stride + row) * 4);
      };
      const auto out = [&](int i, Four line) {
        *reinterpret_cast<Four*>(to.data + ((row + i) * to.row_stride + column) * 4) = line;
      };
      const Four a = __builtin_shufflevector(in(0), in(1), 0, 4, 1, 5);
      const Four b = __builtin_shufflevector(in(0), in(1), 2, 6, 3, 7);
      const Four c = __builtin_shufflevector(in(2), in(3), 0, 4, 1, 5);
      const Four d = __builtin_shufflevector(in(2), in(3), 2, 6, 3, 7);
      out(0, __builtin_shufflevector(a, c, 0, 1, 4, 5));
      out(1, __builtin_shufflevector(a, c, 2, 3, 6, 7));
      out(2, __builtin_shufflevector(b, d, 0, 1, 4, 5));
      out(3, __builtin_shufflevector(b, d, 2, 3, 6, 7));
    }
  }
  const auto rest = [&](int64_t row, int64_t column, int64_t row_count) {
    const auto at = [&](TileView view) {
      view.data += (row * view.row_stride + column * view.column_stride) * 4;
      return view;
    };
    if (column < columns) copy_words<uint32_t>(at(from), at(to), row_count, columns - column);
  };
  rest(0, whole_columns, whole_rows);
  rest(whole_rows, 0, rows - whole_rows);
}

template <typename T>
void gather_words(TileView from, TileView offsets, TileView to, int64_t rows, int64_t columns) {
  using Element = typename Word<T>::Type;
  for (int64_t row = 0; row < rows; ++row) {
    const auto* offset = reinterpret_cast<const int64_t*>(offsets.data) + row * offsets.row_stride;
    const auto* source = reinterpret_cast<const Element*>(from.data) + row * from.row_stride;
    auto* target = reinterpret_cast<Element*>(to.data) + row * to.row_stride;
    if (offsets.column_stride == 0 && from.column_stride == 1 && to.column_stride == 1) {
      std::memcpy(target, source + *offset, columns * sizeof(T));
      continue;
    }
    for (int64_t i = 0; i < columns; ++i) {
      target[i * to.column_stride] =
          source[i * from.column_stride + offset[i * offsets.column_stride]];
    }
  }
}

template <typename Visitor>
void with_word(int width, const Visitor& visitor) {
  if (width == 4) return visitor(uint32_t{});
  if (width == 8) return visitor(uint64_t{});
  if (width == 2) return visitor(uint16_t{});
  visitor(uint8_t{});
}

bool is_one_run(TileView view, int64_t columns) {
  return view.row_stride == view.column_stride * columns;
}

}  // namespace

void copy_tile(int width, TileView from, TileView to, int64_t rows, int64_t columns) {
  if (columns == 1) {
    from.column_stride = from.row_stride;
    to.column_stride = to.row_stride;
  }
  if (is_one_run(from, columns) && is_one_run(to, columns)) {
    columns *= rows;
    rows = 1;
  }
  if (width == 4 && from.row_stride == 1 && from.column_stride > 1 && to.column_stride == 1) {
    return transpose_words(from, to, rows, columns);
  }
  with_word(width, [&]<typename T>(T) { copy_words<T>(from, to, rows, columns); });
}

void gather_tile(int width, TileView from, TileView offsets, TileView to, int64_t rows,
                 int64_t columns) {
  with_word(width, [&]<typename T>(T) { gather_words<T>(from, offsets, to, rows, columns); });
}

}  // namespace tenon::cpu
