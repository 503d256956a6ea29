// The source of the attention kernel.
//
// A block takes 16 queries of one head, four to a warp, and walks the keys 32 at a time, one to a
// lane. It keeps each query's largest score so far, and shrinks its sums when that grows, so no
// score reaches the GPU's memory. Every size is a run-time value.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::cuda::attention {

inline constexpr const char* kEntry = "tenon_attention";
inline constexpr int kThreads = 128;
inline constexpr int kQueries = 16;
// Of the values. A wider head is shared among blocks, which each compute the scores.
inline constexpr int kColumns = 128;

// These two are the same in the source.
struct Strides {
  int64_t batch, head, row, step;
};
struct Problem {
  Strides q, k, v, mask, out;
  int64_t heads, queries, keys, depth, width;
  float q_scale, k_scale, scale;
};

// $a is the type of an element, $b an element `x` as a float, and $c a float `x` as an element.
inline constexpr std::string_view kSource = R"(
typedef $a element;
struct Strides {
  i64 batch, head, row, step;
};
struct Problem {
  Strides q, k, v, mask, out;
  i64 heads, queries, keys, depth, width;
  float q_scale, k_scale, scale;
};
enum { WARP = 32, WARPS = 4, EACH = 4, QUERIES = WARPS * EACH, DEPTH = 64, COLUMNS = 128 };

static __device__ float widen(element x) { return $b; }
static __device__ element narrow(float x) { return $c; }
static __device__ int at_most(int limit, i64 count) { return count < limit ? (int)count : limit; }

// Zeros fill the missing rows, and the rest of a row's last 32 columns.
template <int ROWS, int SIZE>
static __device__ void load_tile(float (&tile)[ROWS][SIZE], const element* from, i64 stride,
                                 i64 rows, int columns, float scale) {
  for (int first = 0; first < columns; first += WARP) {
    const int column = first + threadIdx.x % WARP;
#pragma unroll
    for (int turn = 0; turn < ROWS / WARPS; ++turn) {
      const int row = turn * WARPS + threadIdx.x / WARP;
      const bool exists = row < rows && column < columns;
      tile[row][column] = exists ? widen(from[row * stride + column]) * scale : 0.0f;
    }
  }
}

extern "C" __global__ void __launch_bounds__(128) tenon_attention(
    const element* q, const element* k, const element* v, const element* mask, element* out,
    Problem p) {
  __shared__ float q_tile[QUERIES][DEPTH];
  __shared__ float k_tile[WARP][DEPTH + 1];  // so that each lane's row is in another bank
  __shared__ float v_tile[WARP][COLUMNS];
  __shared__ float weights[QUERIES][WARP];
  const float minus_infinity = __uint_as_float(0xff800000u);
  const int lane = threadIdx.x % WARP;
  const int own = threadIdx.x / WARP * EACH;  // the first of this warp's queries

  const i64 column_blocks = (p.width + COLUMNS - 1) / COLUMNS;
  const i64 query_blocks = (p.queries + QUERIES - 1) / QUERIES;
  const i64 first_column = blockIdx.x % column_blocks * COLUMNS;
  const i64 first_query = blockIdx.x / column_blocks % query_blocks * QUERIES;
  const i64 head = blockIdx.x / column_blocks / query_blocks % p.heads;
  const i64 batch = blockIdx.x / column_blocks / query_blocks / p.heads;
  const int queries = at_most(QUERIES, p.queries - first_query);
  const int columns = at_most(COLUMNS, p.width - first_column);
  q += batch * p.q.batch + head * p.q.head + first_query * p.q.row;
  k += batch * p.k.batch + head * p.k.head;
  v += batch * p.v.batch + head * p.v.head + first_column;
  out += batch * p.out.batch + head * p.out.head + first_query * p.out.row + first_column;
  const i64 mask_start = batch * p.mask.batch + head * p.mask.head + first_query * p.mask.row;

  float top[EACH];
  float total[EACH] = {};  // of this lane's weights
  float sums[EACH][COLUMNS / WARP] = {};
#pragma unroll
  for (int i = 0; i < EACH; ++i) top[i] = minus_infinity;

  for (i64 first_key = 0; first_key < p.keys; first_key += WARP) {
    const i64 keys = p.keys - first_key;
    float scores[EACH] = {};
    for (i64 first = 0; first < p.depth; first += DEPTH) {
      const int depth = at_most(DEPTH, p.depth - first);
      __syncthreads();
      if (first_key == 0 || p.depth > DEPTH) {
        load_tile(q_tile, q + first, p.q.row, queries, depth, p.q_scale);
      }
      load_tile(k_tile, k + first_key * p.k.row + first, p.k.row, keys, depth, p.k_scale);
      if (first == 0) load_tile(v_tile, v + first_key * p.v.row, p.v.row, keys, columns, 1.0f);
      __syncthreads();
      for (int d = 0; d < depth && own < queries; ++d) {
#pragma unroll
        for (int i = 0; i < EACH; ++i) {
          scores[i] = fmaf(q_tile[own + i][d], k_tile[lane][d], scores[i]);
        }
      }
    }
    if (own >= queries) continue;

#pragma unroll
    for (int i = 0; i < EACH; ++i) {
      weights[own + i][lane] = 0.0f;
      if (own + i >= queries) continue;
      float score = lane < keys ? scores[i] * p.scale : minus_infinity;
      if (mask != 0 && lane < keys) {
        score += widen(mask[mask_start + (own + i) * p.mask.row + (first_key + lane) * p.mask.step]);
      }
      float largest = fmaxf(top[i], score);
      for (int step = WARP / 2; step > 0; step /= 2) {
        largest = fmaxf(largest, __shfl_xor_sync(0xffffffffu, largest, step));
      }
      // While every key is masked the weights are 0. If that lasts, 0 / 0 is Softmax's NaN.
      const float base = largest == minus_infinity ? 0.0f : largest;
      const float shrink = exp(top[i] - base);
      const float weight = exp(score - base);
      top[i] = largest;
      total[i] = total[i] * shrink + weight;
      weights[own + i][lane] = weight;
#pragma unroll
      for (int c = 0; c < COLUMNS / WARP; ++c) sums[i][c] *= shrink;
    }
    __syncwarp();

    const int count = at_most(WARP, keys);
#pragma unroll
    for (int c = 0; c < COLUMNS / WARP; ++c) {
      for (int key = 0; key < count && c * WARP < columns; ++key) {
#pragma unroll
        for (int i = 0; i < EACH; ++i) {
          sums[i][c] = fmaf(weights[own + i][key], v_tile[key][c * WARP + lane], sums[i][c]);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < EACH; ++i) {
    if (own + i >= queries) continue;
    for (int step = WARP / 2; step > 0; step /= 2) {
      total[i] += __shfl_xor_sync(0xffffffffu, total[i], step);
    }
#pragma unroll
    for (int c = 0; c < COLUMNS / WARP; ++c) {
      const int column = c * WARP + lane;
      if (column < columns) out[(own + i) * p.out.row + column] = narrow(sums[i][c] / total[i]);
    }
  }
}
)";

}  // namespace tenon::cuda::attention
