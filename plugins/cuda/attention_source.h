// The source of the attention kernel.
//
// A block takes 16 queries of one head, four to a warp, and walks the keys 32 at a time, one to a
// lane. It keeps each query's largest score so far, and shrinks its sums when that grows, so no
// score reaches the GPU's memory. Every size is a run-time value, but tiles are cut to a head's
// size.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::cuda::attention {

inline constexpr const char* kEntry = "tenon_attention";
inline constexpr int kThreads = 128;
inline constexpr int kQueries = 16;
// A tile's columns are a multiple of the first, up to the second. Wider values are shared among
// blocks, which each compute the scores.
inline constexpr int64_t kWarp = 32;
inline constexpr int64_t kMostColumns = 128;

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
// $d is the number of columns in the tiles of queries and keys, and $e in that of values.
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
enum { WARP = 32, WARPS = 4, EACH = 4, QUERIES = WARPS * EACH, DEPTH = $d, COLUMNS = $e };
struct __align__(16) Four {
  float at[4];
};

static __device__ float widen(element x) { return $b; }
static __device__ element narrow(float x) { return $c; }
static __device__ int at_most(int limit, i64 count) { return count < limit ? (int)count : limit; }

// Zeros fill what is missing.
template <int WIDTH, int ROWS, int SIZE>
static __device__ void load_tile(Four (&tile)[ROWS][SIZE], const element* from, i64 stride,
                                 int rows, int columns, float scale) {
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  from += warp * stride + lane;
#pragma unroll
  for (int row = 0; row < ROWS; row += WARPS, from += WARPS * stride) {
#pragma unroll
    for (int column = 0; column < WIDTH; column += WARP) {
      const bool exists = row + warp < rows && column + lane < columns;
      const float x = widen(exists ? from[column] : 0) * scale;
      tile[row + warp][(column + lane) / 4].at[lane % 4] = exists ? x : 0.0f;
    }
  }
}

extern "C" __global__ void __launch_bounds__(128) tenon_attention(
    const element* q, const element* k, const element* v, const element* mask, element* out,
    Problem p) {
  __shared__ Four q_tile[QUERIES][DEPTH / 4];
  __shared__ Four k_tile[WARP][DEPTH / 4 + 1];  // so that the lanes' rows are in different banks
  __shared__ Four v_tile[WARP][COLUMNS / 4];
  __shared__ Four weights[QUERIES][WARP / 4];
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
    const int keys = at_most(WARP, p.keys - first_key);
    element masks[EACH];
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
      const i64 place = mask_start + (own + i) * p.mask.row + (first_key + lane) * p.mask.step;
      masks[i] = mask != 0 && own + i < queries && lane < keys ? mask[place] : 0;
    }

    float scores[EACH] = {};
    for (i64 first = 0; first < p.depth; first += DEPTH) {
      const int depth = at_most(DEPTH, p.depth - first);
      __syncthreads();
      if (first_key == 0 || p.depth > DEPTH) {
        load_tile<DEPTH>(q_tile, q + first, p.q.row, queries, depth, p.q_scale);
      }
      load_tile<DEPTH>(k_tile, k + first_key * p.k.row + first, p.k.row, keys, depth, p.k_scale);
      load_tile<COLUMNS>(v_tile, v + first_key * p.v.row, p.v.row, keys, columns, 1.0f);
      __syncthreads();
      if (own >= queries) continue;
#pragma unroll
      for (int d = 0; d < DEPTH / 4; ++d) {
        const Four key = k_tile[lane][d];
#pragma unroll
        for (int i = 0; i < EACH; ++i) {
          const Four query = q_tile[own + i][d];
#pragma unroll
          for (int e = 0; e < 4; ++e) scores[i] = fmaf(query.at[e], key.at[e], scores[i]);
        }
      }
    }
    if (own >= queries) continue;

#pragma unroll
    for (int i = 0; i < EACH; ++i) {
      const float score = lane < keys ? scores[i] * p.scale + widen(masks[i]) : minus_infinity;
      float largest = fmaxf(top[i], score);
#pragma unroll
      for (int step = WARP / 2; step > 0; step /= 2) {
        largest = fmaxf(largest, __shfl_xor_sync(0xffffffffu, largest, step));
      }
      // While every key is masked the weights are 0. If that lasts, 0 / 0 is Softmax's NaN.
      const float base = largest == minus_infinity ? 0.0f : largest;
      const float shrink = exp(top[i] - base);
      const float weight = exp(score - base);
      top[i] = largest;
      total[i] = total[i] * shrink + weight;
      weights[own + i][lane / 4].at[lane % 4] = weight;
#pragma unroll
      for (int c = 0; c < COLUMNS / WARP; ++c) sums[i][c] *= shrink;
    }
    __syncwarp();

#pragma unroll
    for (int key = 0; key < WARP; key += 4) {
#pragma unroll
      for (int i = 0; i < EACH; ++i) {
        const Four weight = weights[own + i][key / 4];
#pragma unroll
        for (int c = 0; c < COLUMNS / WARP; ++c) {
#pragma unroll
          for (int e = 0; e < 4; ++e) {
            const float value = v_tile[key + e][(c * WARP + lane) / 4].at[lane % 4];
            sums[i][c] = fmaf(weight.at[e], value, sums[i][c]);
          }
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
