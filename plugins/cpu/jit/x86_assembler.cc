#include "plugins/cpu/jit/x86_assembler.h"

#include <algorithm>

#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

using enum VectorOp;
using Xbyak::Operand;
using Xbyak::RegExp;
using Xbyak::Xmm;
using Xbyak::Ymm;

Xmm sized(int number, int bits) {
  if (bits <= 128) return Xmm(number);
  return Xmm(number, bits == 256 ? Operand::YMM : Operand::ZMM, bits);
}

// Xbyak's name for a register of 256 bits or more.
Ymm large(const Xmm& reg) {
  return Ymm(reg.getIdx(), reg.isZMM() ? Operand::ZMM : Operand::YMM, reg.getBit());
}

int width_of(TenonDType dtype) { return plugin::bit_width(dtype) / 8; }

}  // namespace

Xmm Assembler::vector(int number, bool is_wide) const {
  return sized(number, lanes_ * (is_wide ? 64 : 32));
}

Xmm Assembler::spare(int bits) const { return sized(num_registers(), bits); }

void Assembler::prepare_tail(const Xbyak::Label& ones_then_zeros) {
  const Xmm mask = spare(lanes_ * 32);
  mov(eax, esi);
  and_(eax, lanes_ - 1);
  neg(rax);
  lea(r11, ptr[rip + ones_then_zeros]);
  vmovups(mask, ptr[r11 + rax * 4 + 64]);
  vmovups(slot(kTailMaskSlot), mask);
  if (avx512_) vpmovd2m(k1, mask);
}

void Assembler::load(const Xmm& to, const RegExp& from, TenonDType dtype, bool is_tail) {
  const int width = width_of(dtype);
  if (is_tail && !avx512_ && width >= 4) {
    const Xmm mask = spare(to.getBit());
    width == 8 ? vpmovsxdq(mask, slot(kTailMaskSlot)) : vmovups(mask, slot(kTailMaskSlot));
    return vmaskmovps(to, mask, ptr[from]);
  }
  if (is_tail && !avx512_) {
    const RegExp buffer = rsp + kTailBufferSlot * kSlotSize;
    copy_tail(buffer, from, width);
    return load(to, buffer, dtype, false);
  }
  const Xmm masked = is_tail ? to | k1 | T_z : to;
  if (width == 1) return vpmovzxbd(masked, ptr[from]);
  if (dtype == TENON_DT_BFLOAT16) return vpmovzxwd(masked, ptr[from]);
  if (dtype == TENON_DT_HALF) return vcvtph2ps(masked, ptr[from]);
  width == 8 ? vmovupd(masked, ptr[from]) : vmovups(masked, ptr[from]);
}

void Assembler::store(const RegExp& to, const Xmm& from, TenonDType dtype, bool is_tail) {
  const int width = width_of(dtype);
  // AVX2 has no masked store of narrow elements, and a slow one of others on some processors.
  if (is_tail && !avx512_) {
    const RegExp buffer = rsp + kTailBufferSlot * kSlotSize;
    store(buffer, from, dtype, false);
    return copy_tail(to, buffer, width);
  }
  const Xbyak::Address masked = is_tail ? ptr[to] | k1 : ptr[to];
  if (width >= 4) return width == 8 ? vmovupd(masked, from) : vmovups(masked, from);
  if (dtype == TENON_DT_HALF) return vcvtps2ph(masked, from, 0);
  if (!avx512_) return store_packed(to, from, dtype);
  width == 1 ? vpmovdb(masked, from) : vpmovdw(masked, from);
}

// Packing works within each half of a register, so the upper half is fetched down first.
void Assembler::store_packed(const RegExp& to, const Xmm& from, TenonDType dtype) {
  const Xmm packed = spare(128);
  const Xmm low = sized(from.getIdx(), 128);
  if (from.isYMM()) vextracti128(packed, large(from), 1);
  vpackusdw(packed, low, from.isYMM() ? packed : low);
  if (width_of(dtype) == 1) vpackuswb(packed, packed, packed);
  const int bytes = lanes_ * width_of(dtype);
  if (bytes == 16) return vmovups(ptr[to], packed);
  bytes == 8 ? vmovq(ptr[to], packed) : vmovd(ptr[to], packed);
}

// The tail has `columns % lanes` elements: a piece for each bit of that number.
void Assembler::copy_tail(const RegExp& to, const RegExp& from, int width) {
  const auto at = [&](const RegExp& base) {
    // An address has room for one index, and those of streams have the column there.
    if (base.getIndex().getBit() == 0) return ptr[base + r11];
    lea(rax, ptr[base]);
    return ptr[rax + r11];
  };
  const Xbyak::Address source = at(from);
  const Xbyak::Address target = at(to);
  const Xmm piece = spare(128);
  xor_(r11d, r11d);
  for (int count = lanes_ / 2; count > 0; count /= 2) {
    const int bytes = count * width;
    Xbyak::Label skip;
    test(esi, count);
    jz(skip);
    if (bytes == 1) vpinsrb(piece, piece, source, 0), vpextrb(target, piece, 0);
    if (bytes == 2) vpinsrw(piece, piece, source, 0), vpextrw(target, piece, 0);
    if (bytes == 4) vmovd(piece, source), vmovd(target, piece);
    if (bytes == 8) vmovq(piece, source), vmovq(target, piece);
    if (bytes == 16) vmovups(piece, source), vmovups(target, piece);
    add(r11d, bytes);
    L(skip);
  }
}

void Assembler::broadcast(const Xmm& to, const RegExp& from, TenonDType dtype) {
  const int width = width_of(dtype);
  if (width >= 4) return width == 8 ? vpbroadcastq(to, ptr[from]) : vpbroadcastd(to, ptr[from]);
  const Xmm first = spare(128);
  movzx(r11d, width == 1 ? byte[from] : word[from]);
  vmovd(first, r11d);
  if (dtype == TENON_DT_HALF) vcvtph2ps(first, first);
  vpbroadcastd(to, first);
}

void Assembler::store_first(const RegExp& to, const Xmm& from, TenonDType dtype) {
  const Xmm low = sized(from.getIdx(), 128);
  if (dtype == TENON_DT_BOOL) return vpextrb(ptr[to], low, 0);
  dtype == TENON_DT_INT64 ? vmovsd(ptr[to], low) : vmovss(ptr[to], low);
}

void Assembler::unary(const VectorInstruction& instruction, const Xmm& result, const Xmm& a) {
  const auto immediate = static_cast<uint8_t>(instruction.immediate);
  switch (instruction.op) {
    case kSqrt:
      return vsqrtps(result, a);
    case kRound:
      return avx512_ ? vrndscaleps(result, a, immediate) : vroundps(result, a, immediate);
    case kToReal:
      return vcvtdq2ps(result, a);
    case kTruncate:
      return vcvttps2dq(result, a);
    case kWiden:
      return vpmovsxdq(result, a);
    case kNarrow:
      if (avx512_) return vpmovqd(result, a);
      vpshufd(spare(256), a, 0b1000);
      return vpermq(Ymm(result.getIdx()), large(spare(256)), 0b1000);
    default:  // kRoundToHalf
      vcvtps2ph(spare(a.getBit() / 2), a, 0);
      return vcvtph2ps(result, spare(a.getBit() / 2));
  }
}

void Assembler::binary(const VectorInstruction& instruction, const Xmm& result, const Xmm& a,
                       const Operand& b) {
  const bool wide = instruction.is_wide;
  // clang-format off
  switch (instruction.op) {
    case kAddReal: return vaddps(result, a, b);
    case kSubReal: return vsubps(result, a, b);
    case kMulReal: return vmulps(result, a, b);
    case kDivReal: return vdivps(result, a, b);
    case kMinReal: return vminps(result, a, b);
    case kMaxReal: return vmaxps(result, a, b);
    case kAdd: return wide ? vpaddq(result, a, b) : vpaddd(result, a, b);
    case kSub: return wide ? vpsubq(result, a, b) : vpsubd(result, a, b);
    case kMul: return wide ? vpmuludq(result, a, b) : vpmulld(result, a, b);
    case kShiftLeft: return wide ? vpsllvq(result, a, b) : vpsllvd(result, a, b);
    case kShiftRight: return wide ? vpsrlvq(result, a, b) : vpsrlvd(result, a, b);
    case kShiftRightSigned: return vpsravd(result, a, b);
    case kAnd: return vandps(result, a, b);
    case kOr: return vorps(result, a, b);
    case kXor: return vxorps(result, a, b);
    case kSwap: break;
    default: return compare(instruction, result, a, b);
  }
  // clang-format on
  const int distance = 1 << instruction.immediate;
  distance < lanes_ ? swap_lanes(result, a, distance * (wide ? 8 : 4)) : vmovups(result, b);
}

void Assembler::compare(const VectorInstruction& instruction, const Xmm& result, const Xmm& a,
                        const Operand& b) {
  const bool wide = instruction.is_wide;
  const auto into = [&](const auto& target) {
    if (instruction.op == kCompare)
      return vcmpps(target, a, b, static_cast<uint8_t>(instruction.immediate));
    if (instruction.op == kEqual) return wide ? vpcmpeqq(target, a, b) : vpcmpeqd(target, a, b);
    wide ? vpcmpgtq(target, a, b) : vpcmpgtd(target, a, b);
  };
  if (!avx512_) return into(result);
  into(k2);
  wide ? vpmovm2q(result, k2) : vpmovm2d(result, k2);
}

void Assembler::swap_lanes(const Xmm& result, const Xmm& a, int bytes) {
  constexpr uint8_t kNeighbours = 0b10110001;
  constexpr uint8_t kHalves = 0b01001110;
  if (bytes <= 8) return vpshufd(result, a, bytes == 4 ? kNeighbours : kHalves);
  if (!avx512_) return vperm2f128(large(result), large(a), a, 1);
  vshuff32x4(large(result), large(a), a, a.isYMM() ? 1 : (bytes == 16 ? kNeighbours : kHalves));
}

void Assembler::select(const Xmm& result, const Xmm& mask, const Xmm& otherwise,
                       const Operand& chosen) {
  if (!avx512_) return vblendvps(result, otherwise, chosen, mask);
  vpmovd2m(k2, mask);
  vblendmps(result | k2, otherwise, chosen);
}

// The instruction overwrites one of its operands.
void Assembler::fma(const Xmm& result, const Xmm& a, const Xmm& b, const Operand& c) {
  if (result == b) return vfmadd213ps(result, a, c);
  if (!c.isMEM() && result == c) return vfmadd231ps(result, a, b);
  if (result != a) vmovups(result, a);
  vfmadd213ps(result, b, c);
}

}  // namespace tenon::cpu
