// The checksum of TensorFlow's files.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace tenon::tensorflow {

// Of `bytes`, after those whose checksum is `before`.
uint32_t crc32c(std::string_view bytes, uint32_t before = 0);

// The form in which one is stored.
constexpr uint32_t masked(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8U; }

}  // namespace tenon::tensorflow
