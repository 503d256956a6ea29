#include "plugins/cpu/jit/x86.h"

#include <xbyak/xbyak_util.h>

#include <array>
#include <map>
#include <memory>

#include "plugins/cpu/jit/registers.h"
#include "plugins/cpu/jit/x86_assembler.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

using enum VectorOp;
using namespace Xbyak::util;  // the registers
using Xbyak::Label;
using Xbyak::Xmm;

constexpr auto kFar = Xbyak::CodeGenerator::T_NEAR;
// The first streams keep their addresses here. All but the first three must be saved.
constexpr std::array kStreamRegisters = {r8, r9, r10, rbx, r12, r13, r14, r15};
constexpr size_t kFirstSavedRegister = 3;
// More than any operation takes, with a constant, a spill and a reload for each of its operands.
constexpr size_t kMaxBytesPerOperation = 256;

// By whether they are wide, and their bits.
using Constants = std::map<std::pair<bool, int64_t>, Label>;

// Emits one block, for `turns` vectors at a time. Their instructions alternate, so that the
// processor has independent work at hand.
class BlockEmitter {
 public:
  BlockEmitter(Assembler& x86, Constants& constants, const VectorLoop& loop,
               const VectorBlock& block, int turns)
      : x86_(x86),
        constants_(constants),
        block_(block),
        turns_(turns),
        is_tail_(&block == &loop.tail),
        first_accumulator_(x86.num_registers() - (loop.reduces ? loop.turns : 0)),
        next_slot_(saved_slot(std::ssize(loop.operands) + 1)),
        slots_(block.size() * turns, Registers::kNone),
        registers_(first_accumulator_, find_uses(),
                   [this](int value, int reg) { spill(value, reg); }) {}

  // Returns how many slots of the stack it needs.
  int emit() {
    for (step_ = 0; step_ < std::ssize(slots_); ++step_) {
      emit_step();
      for (const int value : {arg(0), arg(1), arg(2), step_}) {
        if (value < 0 || !registers_.is_dead_after(value, step_)) continue;
        registers_.release_if_dead(value, step_);
        if (slots_[value] >= 0)
          free_slots_.push_back(std::exchange(slots_[value], Registers::kNone));
      }
    }
    return next_slot_;
  }

 private:
  static int saved_slot(int64_t place) {
    return Assembler::kFirstFreeSlot + static_cast<int>(place);
  }

  // A value is known by its step: instruction * turns + turn.
  const VectorInstruction& instruction_of(int value) const { return block_[value / turns_]; }
  int arg_of(int step, int k) const {
    const int instruction = instruction_of(step).args[k];
    return instruction < 0 ? -1 : instruction * turns_ + step % turns_;
  }
  int arg(int k) const { return arg_of(step_, k); }

  std::vector<std::vector<int>> find_uses() const {
    std::vector<std::vector<int>> uses(block_.size() * turns_);
    for (int step = 0; step < std::ssize(uses); ++step) {
      for (int k = 0; k < 3 && arg_of(step, k) >= 0; ++k) uses[arg_of(step, k)].push_back(step);
    }
    return uses;
  }

  Xmm vector(int value, int reg) const { return x86_.vector(reg, instruction_of(value).is_wide); }
  bool is_in_register(int value) const { return registers_.place_of(value) != Registers::kNone; }

  Xbyak::Address home_of(int value) {
    const VectorInstruction& instruction = instruction_of(value);
    if (instruction.op == kConstant)
      return ptr[rip + constants_[{instruction.is_wide, instruction.immediate}]];
    if (instruction.op == kSaved) return x86_.slot(saved_slot(instruction.immediate));
    return x86_.slot(instruction.op == kTailMask ? Assembler::kTailMaskSlot : slots_[value]);
  }

  void spill(int value, int reg) {
    if (instruction_of(value).op <= kTailMask || slots_[value] >= 0) return;
    if (free_slots_.empty()) free_slots_.push_back(next_slot_++);
    slots_[value] = free_slots_.back();
    free_slots_.pop_back();
    x86_.vmovups(home_of(value), vector(value, reg));
  }

  Xmm in_register(int value) {
    if (!is_in_register(value)) {
      const Xmm reg = vector(value, registers_.take(value, step_));
      x86_.vmovups(reg, home_of(value));
    }
    return vector(value, registers_.place_of(value));
  }

  // Calls `use` with the value where it is, and with a register for the result. Call it after the
  // other operands are in registers.
  template <typename Use>
  void finish_with(int value, const Use& use) {
    if (!is_in_register(value)) return use(result(), home_of(value));
    const Xmm operand = in_register(value);
    use(result(), operand);
  }

  Xmm result() {
    for (int k = 0; k < 3 && arg(k) >= 0; ++k) {
      if (!registers_.can_reuse(arg(k), step_)) continue;
      registers_.hand_over(arg(k), step_);
      return vector(step_, registers_.place_of(step_));
    }
    return vector(step_, registers_.take(step_, step_));
  }

  // Of the row's first element, or of this turn's vector.
  Xbyak::RegExp address(const VectorInstruction& instruction, bool at_column) {
    const auto stream = static_cast<size_t>(instruction.immediate);
    if (stream >= kStreamRegisters.size()) x86_.mov(rax, ptr[rdx + stream * sizeof(Stream)]);
    const Xbyak::RegExp row = stream < kStreamRegisters.size() ? kStreamRegisters[stream] : rax;
    const int width = plugin::bit_width(instruction.dtype) / 8;
    return at_column
               ? row + rcx * width + static_cast<size_t>(step_ % turns_ * x86_.lanes() * width)
               : row;
  }

  void emit_step() {
    const VectorInstruction& instruction = instruction_of(step_);
    const auto accumulator = [&] {
      return first_accumulator_ + static_cast<int>(instruction.immediate) + step_ % turns_;
    };
    switch (instruction.op) {
      case kConstant:
      case kSaved:
      case kTailMask:
        return;
      case kAccumulator:
        return registers_.pin(step_, accumulator());
      case kLoad:
        return x86_.load(result(), address(instruction, true), instruction.dtype, is_tail_);
      case kBroadcast:
        return x86_.broadcast(result(), address(instruction, false), instruction.dtype);
      case kStore:
        return x86_.store(address(instruction, true), in_register(arg(0)), instruction.dtype,
                          is_tail_);
      case kStoreFirst:
        return x86_.store_first(address(instruction, false), in_register(arg(0)),
                                instruction.dtype);
      case kSave:
        return x86_.vmovups(x86_.slot(saved_slot(instruction.immediate)), in_register(arg(0)));
      case kSetAccumulator:
        return x86_.vmovups(vector(step_, accumulator()), in_register(arg(0)));
      default:
        return emit_arithmetic(instruction);
    }
  }

  void emit_arithmetic(const VectorInstruction& instruction) {
    const Xmm a = in_register(arg(0));
    if (arg(1) < 0) return x86_.unary(instruction, result(), a);
    if (arg(2) < 0) {
      return finish_with(arg(1), [&](const Xmm& out, const Xbyak::Operand& b) {
        x86_.binary(instruction, out, a, b);
      });
    }
    const bool selects = instruction.op == kSelect;
    const Xmm b = in_register(arg(selects ? 2 : 1));
    finish_with(arg(selects ? 1 : 2), [&](const Xmm& out, const Xbyak::Operand& c) {
      selects ? x86_.select(out, a, b, c) : x86_.fma(out, a, b, c);
    });
  }

  Assembler& x86_;
  Constants& constants_;
  const VectorBlock& block_;
  int turns_;
  bool is_tail_;
  int first_accumulator_;
  int next_slot_;
  std::vector<int> slots_;  // by value, where it has been spilled
  std::vector<int> free_slots_;
  Registers registers_;
  int step_ = 0;
};

class FunctionEmitter {
 public:
  FunctionEmitter(Assembler& x86, Constants& constants, const VectorLoop& loop)
      : x86_(x86), constants_(constants), loop_(loop), streams_(loop.operands.size() + 1) {}

  // The entry comes last, when the size of the frame is known. Returns its offset.
  size_t emit(const Label& ones_then_zeros) {
    x86_.start_function(loop_.has_wide_lanes);
    Label next_row;
    x86_.L(next_row);
    emit_row();
    x86_.dec(rdi);
    x86_.jnz(next_row, kFar);
    x86_.vzeroupper();
    x86_.leave();
    for (size_t i = streams_in_registers(); i-- > kFirstSavedRegister;)
      x86_.pop(kStreamRegisters[i]);
    x86_.ret();

    const size_t entry = x86_.getSize();
    for (size_t i = kFirstSavedRegister; i < streams_in_registers(); ++i)
      x86_.push(kStreamRegisters[i]);
    x86_.push(rbp);
    x86_.mov(rbp, rsp);
    x86_.sub(rsp, slots_ * Assembler::kSlotSize);
    x86_.and_(rsp, -Assembler::kSlotSize);
    x86_.prepare_tail(ones_then_zeros);
    x86_.jmp(next_row, kFar);
    return entry;
  }

 private:
  size_t streams_in_registers() const { return std::min(streams_, kStreamRegisters.size()); }

  void emit_block(const VectorBlock& block, int turns = 1) {
    slots_ = std::max(slots_, BlockEmitter(x86_, constants_, loop_, block, turns).emit());
  }

  void emit_row() {
    for (size_t i = 0; i < streams_in_registers(); ++i)
      x86_.mov(kStreamRegisters[i], ptr[rdx + i * sizeof(Stream)]);
    emit_block(loop_.row_start);
    x86_.xor_(ecx, ecx);
    if (loop_.turns > 1) emit_while_they_fit(loop_.turns);
    emit_while_they_fit(1);
    Label done;
    x86_.cmp(rcx, rsi);
    x86_.je(done, kFar);
    emit_block(loop_.tail);
    x86_.L(done);
    emit_block(loop_.row_end);
    for (size_t i = 0; i < streams_; ++i) {
      x86_.mov(rax, ptr[rdx + i * sizeof(Stream) + offsetof(Stream, row_bytes)]);
      x86_.add(ptr[rdx + i * sizeof(Stream)], rax);
    }
  }

  void emit_while_they_fit(int turns) {
    const int step = turns * x86_.lanes();
    Label again;
    Label test;
    x86_.jmp(test, kFar);
    x86_.align(32);
    x86_.L(again);
    emit_block(loop_.body, turns);
    x86_.add(rcx, step);
    x86_.L(test);
    x86_.lea(rax, ptr[rcx + step]);
    x86_.cmp(rax, rsi);
    x86_.jle(again, kFar);
  }

  Assembler& x86_;
  Constants& constants_;
  const VectorLoop& loop_;
  size_t streams_;
  int slots_ = 0;
};

size_t most_bytes(const std::vector<VectorLoop>& loops) {
  size_t operations = 0;
  for (const VectorLoop& loop : loops) {
    operations += 4 + loop.operands.size() + loop.row_start.size() +
                  loop.body.size() * (loop.turns + 1) + loop.tail.size() + loop.row_end.size();
  }
  return operations * kMaxBytesPerOperation;
}

}  // namespace

MachineCode emit_x86(const std::vector<VectorLoop>& loops, InstructionSet set) {
  // Xbyak aligns by addresses, so the buffer must be aligned as the pages will be.
  struct alignas(Assembler::kSlotSize) Line {
    std::array<char, Assembler::kSlotSize> bytes;
  };
  const size_t lines = most_bytes(loops) / sizeof(Line);
  const auto buffer = std::make_unique_for_overwrite<Line[]>(lines);
  const bool avx512 = set == InstructionSet::kAvx512;
  Assembler x86(buffer.get(), lines * sizeof(Line), avx512);
  Constants constants;
  Label ones_then_zeros;

  MachineCode code;
  for (const VectorLoop& loop : loops)
    code.entries.push_back(FunctionEmitter(x86, constants, loop).emit(ones_then_zeros));
  x86.align(Assembler::kSlotSize);
  x86.L(ones_then_zeros);
  for (int pair = 0; pair < 16; ++pair) x86.dq(pair < 8 ? UINT64_MAX : 0);
  for (auto& [constant, label] : constants) {
    const auto [is_wide, bits] = constant;
    const uint64_t pattern = is_wide ? bits : static_cast<uint32_t>(bits) * uint64_t{0x100000001};
    x86.L(label);
    for (int i = 0; i < (avx512 ? 8 : 4); ++i) x86.dq(pattern);
  }
  code.bytes.assign(x86.getCode<const char*>(), x86.getSize());
  return code;
}

}  // namespace tenon::cpu
