// Plays the part of an NPU vendor's SDK, which knows nothing of Tenon. As such SDKs do, it takes a
// whole network with fixed sizes, is slow to compile it into a blob, and computes only in bfloat16.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sdk {

inline constexpr const char* kVersion = "1.0";

using Word = uint16_t;  // a bfloat16

Word to_word(float value);
float to_float(Word word);

// In kAdd and kMul, the shorter operand is repeated.
enum class Kind : int64_t { kMatMul, kAdd, kMul, kRelu, kTanh };

struct Layer {
  Kind kind;
  int64_t a, b, result;  // tensors; `b` is `a` where there is only one operand
  int64_t depth;         // of a matmul, whose `b` is a matrix with that many rows
};

struct Network {
  std::vector<int64_t> sizes;  // of each tensor; the inputs come first
  std::vector<Layer> layers;
};

std::string compile(const Network& network);

// A blob that is ready to run, on any number of threads at once.
class Executable {
 public:
  explicit Executable(const std::string& blob);

  // All tensors lie in one memory. The caller fills the inputs, runs, and reads the results.
  int64_t memory_size() const { return offsets_.back(); }
  std::span<Word> tensor(Word* memory, int64_t index) const {
    return {memory + offsets_[index], memory + offsets_[index + 1]};
  }
  void run(Word* memory) const;

 private:
  std::vector<int64_t> offsets_;
  std::vector<Layer> layers_;
};

}  // namespace sdk
