// The instructions behind each vector operation. What differs between AVX2 and AVX-512 is here.
#pragma once

#include <xbyak/xbyak.h>

#include <cstddef>

#include "plugins/cpu/jit/vector_loop.h"

namespace tenon::cpu {

// Generated functions get `rows` in rdi, `columns` in rsi and `streams` in rdx. rcx is the column,
// and rax and r11 are free for any operation. The last vector register is too. In AVX-512, k1 is
// the tail's mask and k2 is free. The first bytes of the stack are for the tail.
class Assembler : public Xbyak::CodeGenerator {
 public:
  static constexpr int kSlotSize = 64;
  static constexpr int kTailMaskSlot = 0;
  static constexpr int kTailBufferSlot = 1;
  static constexpr int kFirstFreeSlot = 2;

  Assembler(void* buffer, size_t size, bool avx512)
      : CodeGenerator(size, buffer), avx512_(avx512) {}

  // With wide lanes, narrow values take half a register.
  void start_function(bool has_wide_lanes) {
    lanes_ = (avx512_ ? 16 : 8) / (has_wide_lanes ? 2 : 1);
  }
  int lanes() const { return lanes_; }
  int num_registers() const { return avx512_ ? 31 : 15; }
  Xbyak::Xmm vector(int number, bool is_wide) const;
  Xbyak::Address slot(int number) const { return ptr[rsp + number * kSlotSize]; }

  // `ones_then_zeros` is 16 lanes of each.
  void prepare_tail(const Xbyak::Label& ones_then_zeros);

  void load(const Xbyak::Xmm& to, const Xbyak::RegExp& from, TenonDType dtype, bool is_tail);
  void store(const Xbyak::RegExp& to, const Xbyak::Xmm& from, TenonDType dtype, bool is_tail);
  void broadcast(const Xbyak::Xmm& to, const Xbyak::RegExp& from, TenonDType dtype);
  void store_first(const Xbyak::RegExp& to, const Xbyak::Xmm& from, TenonDType dtype);

  // `result` may be any operand's register. Only the last operand of two or three may be in memory.
  void unary(const VectorInstruction& instruction, const Xbyak::Xmm& result, const Xbyak::Xmm& a);
  void binary(const VectorInstruction& instruction, const Xbyak::Xmm& result, const Xbyak::Xmm& a,
              const Xbyak::Operand& b);
  void select(const Xbyak::Xmm& result, const Xbyak::Xmm& mask, const Xbyak::Xmm& otherwise,
              const Xbyak::Operand& chosen);
  void fma(const Xbyak::Xmm& result, const Xbyak::Xmm& a, const Xbyak::Xmm& b,
           const Xbyak::Operand& c);

 private:
  Xbyak::Xmm spare(int bits) const;
  void copy_tail(const Xbyak::RegExp& to, const Xbyak::RegExp& from, int width);
  void store_packed(const Xbyak::RegExp& to, const Xbyak::Xmm& from, TenonDType dtype);
  void compare(const VectorInstruction& instruction, const Xbyak::Xmm& result, const Xbyak::Xmm& a,
               const Xbyak::Operand& b);
  void swap_lanes(const Xbyak::Xmm& result, const Xbyak::Xmm& a, int bytes);

  bool avx512_;
  int lanes_ = 0;
};

}  // namespace tenon::cpu
