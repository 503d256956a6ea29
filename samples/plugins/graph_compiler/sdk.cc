#include "sdk.h"

#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

namespace sdk {
namespace {

// Stands for the search that a real compiler makes.
constexpr std::chrono::milliseconds kTimeForALayer{5};

template <typename T>
void append(const std::vector<T>& items, std::string& blob) {
  const size_t count = items.size();
  blob.append(reinterpret_cast<const char*>(&count), sizeof count);
  blob.append(reinterpret_cast<const char*>(items.data()), count * sizeof(T));
}

template <typename T>
std::vector<T> take(const char*& blob) {
  size_t count = 0;
  std::memcpy(&count, blob, sizeof count);
  std::vector<T> items(count);
  std::memcpy(items.data(), blob + sizeof count, count * sizeof(T));
  blob += sizeof count + count * sizeof(T);
  return items;
}

float element(const Layer& layer, std::span<const Word> a, std::span<const Word> b, size_t i) {
  if (layer.kind == Kind::kMatMul) {
    const size_t columns = b.size() / layer.depth;
    float sum = 0;
    for (int64_t k = 0; k < layer.depth; ++k)
      sum += to_float(a[i / columns * layer.depth + k]) * to_float(b[k * columns + i % columns]);
    return sum;
  }
  const float x = to_float(a[i % a.size()]);
  const float y = to_float(b[i % b.size()]);
  if (layer.kind == Kind::kAdd) return x + y;
  if (layer.kind == Kind::kMul) return x * y;
  if (layer.kind == Kind::kTanh) return std::tanh(x);
  return x < 0 ? 0 : x;
}

}  // namespace

Word to_word(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float to_float(Word word) { return std::bit_cast<float>(uint32_t{word} << 16); }

std::string compile(const Network& network) {
  std::this_thread::sleep_for(kTimeForALayer * network.layers.size());
  std::vector<int64_t> offsets = {0};
  std::partial_sum(network.sizes.begin(), network.sizes.end(), std::back_inserter(offsets));
  std::string blob;
  append(offsets, blob);
  append(network.layers, blob);
  return blob;
}

Executable::Executable(const std::string& blob) {
  const char* next = blob.data();
  offsets_ = take<int64_t>(next);
  layers_ = take<Layer>(next);
}

void Executable::run(Word* memory) const {
  for (const Layer& layer : layers_) {
    const std::span<Word> result = tensor(memory, layer.result);
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = to_word(element(layer, tensor(memory, layer.a), tensor(memory, layer.b), i));
  }
}

}  // namespace sdk
