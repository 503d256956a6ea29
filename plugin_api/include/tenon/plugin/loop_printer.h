// Prints the body of a loop program's kernel. Plugins use it through loop_source.h.
//
// A work-group is cut into teams of `1 << lane_bits` work-items, and each team has one task, along
// which its lanes take turns. If the program reduces, a task is a row: the team passes over it once
// for each level of reductions and once more to store, and computes again in each pass what that
// needs. Otherwise a task is one of the `pieces` of the innermost loop. A turn is one point, or a
// pack of them where the dialect has packs and some operand is contiguous.
//
// A row of aligned packs that fits the team's registers is held there instead. Its code has no loop
// and no branch, so all its loads start at once, and the compiler shares values between passes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tenon/plugin.h"
#include "tenon/plugin/dialect.h"
#include "tenon/plugin/pack_source.h"
#include "tenon/plugin/scalar_source.h"

namespace tenon::plugin::detail {

inline std::span<const TenonLoopInstruction> instructions_of(const TenonLoopProgram& program) {
  return {program.instructions, static_cast<size_t>(program.num_instructions)};
}

// A later host may have others.
inline bool is_known(const TenonLoopInstruction& instruction) {
  const int64_t by = instruction.immediate;
  if (instruction.op == TENON_LOOP_REDUCE)
    return by == TENON_LOOP_ADD || by == TENON_LOOP_MUL || by == TENON_LOOP_MIN ||
           by == TENON_LOOP_MAX;
  return instruction.op <= TENON_LOOP_WINDOW ||
         (instruction.op > TENON_LOOP_BEFORE_ARITHMETIC && instruction.op <= TENON_LOOP_SELECT);
}

// The first of the loops that a team walks along.
inline int first_inner_loop(const TenonLoopProgram& program) {
  return program.rank - std::max(program.row_rank, 1);
}

// The body uses these names, which the caller declares: in0, out0 and so on for the operands; p2
// and so on for the params; `fault` and `fault_id`; and `tasks`, `pieces`, `length`, `lane_bits`.
class LoopPrinter {
 public:
  LoopPrinter(const TenonLoopProgram& program, const Dialect& dialect, int group_size,
              int points_per_item, int held_packs)
      : program_(program),
        code_(instructions_of(program)),
        dialect_(dialect),
        scalars_(dialect),
        packs_(dialect),
        group_size_(std::to_string(group_size)),
        held_packs_(held_packs),
        inner_(first_inner_loop(program)) {
    line("const int item = (int)$a;", {dialect.item});
    line("const int lanes = 1 << lane_bits;");
    line("const int lane = item & (lanes - 1);");
    line("const i64 task = ((i64)$a * $b + item) >> lane_bits;", {dialect.group, group_size_});
    if (program.row_rank == 0) {
      print_piece(points_per_item);
    } else {
      print_row();
    }
  }

  std::string definitions() const { return scalars_.definitions() + packs_.definitions(); }
  const std::string& body() const { return body_; }
  const std::set<TenonLoopParam>& used_params() const { return used_params_; }
  bool can_fault() const {
    return !find([&](int i) { return is_checked(i); }).empty();
  }
  bool has_packs() const { return !packable().empty(); }
  // Lanes past a held row's end repeat its last pack, and must not report what they find there.
  bool can_hold_rows() const {
    return program_.row_rank > 0 && held_packs_ > 0 && has_packs() &&
           packable().size() <= kMostHeldOperands && !can_fault();
  }

 private:
  static constexpr size_t kMostHeldOperands = 8;

  using Instruction = TenonLoopInstruction;
  using Indices = std::vector<int>;

  static std::string value(int index) { return "v" + std::to_string(index); }
  static std::string pack(int index) { return "pack" + std::to_string(index); }
  std::string element(int index) const { return pack(index) + (is_held_ ? "[k].at[e]" : ".at[e]"); }
  bool is_packed(int index) const { return std::ranges::count(packed_, index) > 0; }
  static std::string counter(int loop) { return "c" + std::to_string(loop); }
  SourceType type_of(int index) const { return SourceType::of(code_[index].dtype); }

  std::string param(int64_t position) {
    if (position <= TENON_LOOP_ONE) return position == TENON_LOOP_ZERO ? "0" : "1";
    used_params_.insert(static_cast<TenonLoopParam>(position));
    return "p" + std::to_string(position);
  }

  void line(std::string_view pattern, std::initializer_list<std::string_view> values = {}) {
    if (pattern.starts_with('}')) --depth_;
    body_.append(2 * depth_, ' ').append(substitute(pattern, values)).append("\n");
    if (pattern.ends_with('{')) ++depth_;
  }

  Indices find(const std::function<bool(int)>& test) const {
    Indices found;
    for (int i = 0; i < std::ssize(code_); ++i) {
      if (test(i)) found.push_back(i);
    }
    return found;
  }
  Indices with_op(TenonLoopOp op) const {
    return find([&](int i) { return code_[i].op == op; });
  }

  void print_piece(int points_per_item) {
    line("if (task >= tasks) return;");
    print_counters("task / pieces", 0, inner_);
    line("const i64 span = (i64)lanes * $a;", {std::to_string(points_per_item)});
    line("const i64 begin = task % pieces * span;");
    line("const i64 end = begin + span < length ? begin + span : length;");
    print_store_pass();
  }

  // A team without a task has an empty row, since it must still meet the barriers.
  void print_row() {
    std::set<std::string_view> reduced_types;
    for (const int i : with_op(TENON_LOOP_REDUCE)) reduced_types.insert(type_of(i).name);
    for (const std::string_view type : reduced_types)
      line("$a$b shared_$b[$c / $d];",
           {dialect_.shared, type, group_size_, std::to_string(dialect_.warp_size)});
    if (can_hold_rows()) print_held_row();
    line("const i64 begin = 0, end = task < tasks ? length : 0;");
    print_counters("task", 0, inner_);
    print_passes();
  }

  void print_held_row() {
    std::set<TenonLoopParam> steps;
    for (const int i : packable()) {
      const TenonLoopAccess& access = *program_.accesses[code_[i].access];
      steps.insert(access.offset);
      steps.insert(access.strides, access.strides + inner_);
    }
    std::string multiples = "length";
    for (const TenonLoopParam step : steps) append(multiples, " | ", param(step));
    line("if ((($a) & 3) == 0 && length > 0 && length <= $b * lanes) {",
         {multiples, std::to_string(PackSource::kSize * held_packs_)});
    line("const i64 row = task < tasks ? task : tasks - 1;");
    print_counters("row", 0, inner_);
    is_held_ = true;
    print_passes();
    is_held_ = false;
    line("return;");
    line("}");
  }

  void print_passes() {
    // How many passes it takes to know each value.
    std::vector<int> passes(code_.size());
    for (size_t i = 0; i < code_.size(); ++i) {
      for (const int arg : code_[i].args)
        passes[i] = std::max(passes[i], arg < 0 ? 0 : passes[arg]);
      if (code_[i].op == TENON_LOOP_REDUCE) ++passes[i];
    }
    for (int pass = 1; pass <= std::ranges::max(passes); ++pass) {
      print_reductions(
          find([&](int i) { return code_[i].op == TENON_LOOP_REDUCE && passes[i] == pass; }));
    }

    print_store_pass();
    if (const Indices stores = with_op(TENON_LOOP_STORE_ROW); !stores.empty()) {
      line("if (lane == 0 && task < tasks) {");
      for (int loop = inner_; loop < program_.rank; ++loop)
        line("const i64 $a = 0;", {counter(loop)});
      print_stores(stores);
      line("}");
    }
  }

  // The counters of the loops from `first` up to `end`, at the point numbered `flat`.
  void print_counters(const std::string& flat, int first, int end) {
    std::string rest = flat;
    for (int loop = end - 1; loop > first; --loop) {
      const std::string extent = param(program_.extents[loop]);
      const std::string quotient = "q" + std::to_string(loop);
      line("const i64 $a = $b / $c, $d = $b - $a * $c;", {quotient, rest, extent, counter(loop)});
      rest = quotient;
    }
    if (first < end) line("const i64 $a = $b;", {counter(first), rest});
  }

  bool can_pack(int index) const {
    const Instruction& instruction = code_[index];
    const bool is_plain_load = instruction.op == TENON_LOOP_LOAD && instruction.args[0] < 0;
    if (dialect_.aligned.empty() || inner_ + 1 < program_.rank ||
        (!is_plain_load && instruction.op != TENON_LOOP_STORE))
      return false;
    const TenonLoopAccess& access = *program_.accesses[instruction.access];
    return access.strides[inner_] == TENON_LOOP_ONE && access.begin == nullptr;
  }

  Indices packable() const {
    return find([&](int i) { return can_pack(i); });
  }

  // Opens the loops over the task's points, for `users` and all that they need.
  void open_pass(const Indices& users) {
    Indices members = operands_of(users);
    members.insert(members.end(), users.begin(), users.end());
    std::ranges::copy_if(members, std::back_inserter(packed_), [&](int i) { return can_pack(i); });
    for (const int i : packed_) packs_.define(type_of(i));
    if (is_held_) return open_held_pass();
    if (packed_.empty()) {
      line("for (i64 point = begin + lane; point < end; point += lanes) {");
      print_counters("point", inner_, program_.rank);
      return;
    }
    line("for (i64 first = begin + 4 * lane; first < end; first += 4 * lanes) {");
    line("const int count = end - first < 4 ? (int)(end - first) : 4;");
    line("i64 $a = first;", {counter(inner_)});
    for (const int i : packed_) {
      const std::string operand = std::to_string(code_[i].immediate);
      line(code_[i].op == TENON_LOOP_LOAD ? "const $a_pack $b = load_$a(in$c, $d, count);"
                                          : "$a_pack $b = {{0}};",
           {type_of(i).name, pack(i), operand, position(code_[i])});
    }
    line("#pragma unroll");
    line("for (int e = 0; e < 4; ++e) {");
    line("if (e >= count) continue;");
    line("$a = first + e;", {counter(inner_)});
  }

  void open_held_pass() {
    Indices loads;
    for (const int i : packed_) {
      if (!held_.insert(i).second) continue;
      line("$a_pack $b[$c];", {type_of(i).name, pack(i), std::to_string(held_packs_)});
      if (code_[i].op == TENON_LOOP_LOAD) loads.push_back(i);
    }
    if (!loads.empty()) {
      open_held_packs();
      for (const int i : loads) {
        line("$a[k] = *($bconst $c_pack*)(in$d + $e);",
             {pack(i), dialect_.global, type_of(i).name, std::to_string(code_[i].immediate),
              position(code_[i])});
      }
      line("}");
    }
    open_held_packs();
    line("#pragma unroll");
    line("for (int e = 0; e < 4; ++e) {");
    line("$a = first + e;", {counter(inner_)});
  }

  void open_held_packs() {
    line("#pragma unroll");
    line("for (int k = 0; k < $a; ++k) {", {std::to_string(held_packs_)});
    line("const bool is_inside = 4 * (lane + k * lanes) < (int)length;");
    line("const int first = is_inside ? 4 * (lane + k * lanes) : (int)length - 4;");
    line("i64 $a = first;", {counter(inner_)});
  }

  void close_pass() {
    line("}");
    if (packed_.empty() && !is_held_) return;
    line("$a = first;", {counter(inner_)});
    for (const int i : std::exchange(packed_, {})) {
      if (code_[i].op != TENON_LOOP_STORE) continue;
      line(is_held_ ? "if (is_inside && task < tasks) *($e$a_pack*)(out$b + $c) = $d[k];"
                    : "store_$a(out$b, $c, count, $d);",
           {type_of(i).name, std::to_string(code_[i].immediate), position(code_[i]), pack(i),
            dialect_.global});
    }
    line("}");
  }

  void print_store_pass() {
    const Indices stores = with_op(TENON_LOOP_STORE);
    if (stores.empty()) return;
    open_pass(stores);
    print_stores(stores);
    close_pass();
  }

  std::string combined(int reduce, const std::string& a, const std::string& b) {
    const auto op = static_cast<TenonLoopOp>(code_[reduce].immediate);
    return scalars_.arithmetic(op, type_of(reduce), a, b);
  }

  void print_reductions(const Indices& reductions) {
    for (const int i : reductions) {
      const auto op = static_cast<TenonLoopOp>(code_[i].immediate);
      line("$a $b = $c;", {type_of(i).name, value(i), scalars_.identity(op, type_of(i))});
    }
    open_pass(reductions);
    print_operands(reductions);
    for (const int i : reductions) {
      line(is_held_ ? "$a = is_inside ? ($b) : $a;" : "$a = $b;",
           {value(i), combined(i, value(i), value(code_[i].args[0]))});
    }
    close_pass();
    for (const int i : reductions) dialect_.shuffle.empty() ? print_tree(i) : print_shuffles(i);
  }

  // Combines the lanes' results within each warp, and then the warps'. Every lane takes them in the
  // same order, and so gets the same bits.
  void print_shuffles(int reduce) {
    const std::string total = value(reduce);
    const std::string_view type = type_of(reduce).name;
    const std::string warp = std::to_string(dialect_.warp_size);
    line("#pragma unroll");
    line("for (int step = 1; step < $a; step *= 2) {", {warp});
    line("if (step >= lanes) break;");
    line("const $a other = ($a)$b;", {type, substitute(dialect_.shuffle, {total, "step"})});
    line("const $a low = item & step ? other : $b, high = item & step ? $b : other;",
         {type, total});
    line("$a = $b;", {total, combined(reduce, "low", "high")});
    line("}");
    line("if (lanes > $a) {", {warp});
    line("if (item % $a == 0) shared_$b[item / $a] = $c;", {warp, type, total});
    line("$a;", {dialect_.barrier});
    line("$a = shared_$b[(item - lane) / $c];", {total, type, warp});
    line("#pragma unroll 1");
    line("for (int start = $a; start < lanes; start += $a) {", {warp});
    line("const $a other = shared_$a[(item - lane + start) / $b];", {type, warp});
    line("$a = $b;", {total, combined(reduce, total, "other")});
    line("}");
    line("$a;", {dialect_.barrier});
    line("}");
  }

  // Combines the lanes' results. The number of turns is fixed: compilers that run a group on one
  // thread copy the rest of the kernel at each barrier that might be skipped.
  void print_tree(int reduce) {
    const std::string shared = substitute("shared_$a", {type_of(reduce).name});
    line("$a[item] = $b;", {shared, value(reduce)});
    line("$a;", {dialect_.barrier});
    line("for (int step = $a / 2; step > 0; step /= 2) {", {group_size_});
    line("if (lane < step && step < lanes) {");
    line("$a[item] = $b;", {shared, combined(reduce, shared + "[item]", shared + "[item + step]")});
    line("}");
    line("$a;", {dialect_.barrier});
    line("}");
    line("$a = $b[item - lane];", {value(reduce), shared});
    line("$a;", {dialect_.barrier});
  }

  void print_stores(const Indices& stores) {
    print_operands(stores);
    for (const int i : stores) {
      const std::string stored = value(code_[i].args[0]);
      if (is_packed(i)) {
        line("$a = $b;", {element(i), stored});
        continue;
      }
      const bool is_guarded = is_held_ && code_[i].op == TENON_LOOP_STORE;
      line(is_guarded ? "if (is_inside && task < tasks) out$a[$b] = $c;" : "out$a[$b] = $c;",
           {std::to_string(code_[i].immediate), position(code_[i]), stored});
    }
  }

  // All that `users` need, but for the reductions, which are known by now.
  Indices operands_of(const Indices& users) const {
    std::vector<bool> is_needed(code_.size());
    for (const int user : users) is_needed[code_[user].args[0]] = true;
    for (size_t i = code_.size(); i-- > 0;) {
      if (code_[i].op == TENON_LOOP_REDUCE) is_needed[i] = false;
      for (const int arg : code_[i].args) {
        if (is_needed[i] && arg >= 0) is_needed[arg] = true;
      }
    }
    return find([&](int index) { return is_needed[index]; });
  }

  void print_operands(const Indices& users) {
    for (const int i : operands_of(users)) {
      line("const $a $b = $c;",
           {type_of(i).name, value(i), is_packed(i) ? element(i) : expression(code_[i])});
      print_fault_check(i);
    }
  }

  bool is_checked(int index) const {
    const TenonLoopOp op = code_[index].op;
    const bool divides = op == TENON_LOOP_DIV || op == TENON_LOOP_REM;
    return op == TENON_LOOP_INDEX || (divides && type_of(index).is_integer());
  }

  void print_fault_check(int index) {
    if (!is_checked(index)) return;
    if (code_[index].op == TENON_LOOP_INDEX) {
      line("if ($a < 0) *fault = (i32)fault_id;", {value(index)});
    } else {
      line("if ($a == 0) *fault = (i32)fault_id;", {value(code_[index].args[1])});
    }
  }

  std::string expression(const Instruction& instruction) {
    const SourceType type = SourceType::of(instruction.dtype);
    const std::string a = value(instruction.args[0]);
    const std::string b = value(instruction.args[1]);
    switch (instruction.op) {
      case TENON_LOOP_CONSTANT:
        return scalars_.constant(type, instruction.immediate);
      case TENON_LOOP_POSITION:
        return position(instruction);
      case TENON_LOOP_LOAD:
        return load(instruction);
      case TENON_LOOP_INDEX:  // -1 stands for a fault
        return substitute("$a < -$b || $a >= $b ? -1 : ($a < 0 ? $a + $b : $a) * $c",
                          {a, param(instruction.immediate), param(instruction.immediate + 1)});
      case TENON_LOOP_WINDOW: {
        const std::string inside = window(instruction);
        return inside.empty() ? a : substitute("$a ? $b : $c", {inside, a, b});
      }
      case TENON_LOOP_SELECT:
        return substitute("$a ? $b : $c", {a, b, value(instruction.args[2])});
      case TENON_LOOP_CAST:
        return scalars_.cast(type_of(instruction.args[0]), type, a);
      default:
        return scalars_.arithmetic(instruction.op, type_of(instruction.args[0]), a, b);
    }
  }

  std::string load(const Instruction& instruction) {
    std::string at = position(instruction);
    std::string allowed = window(instruction);
    if (const int offset = instruction.args[0]; offset >= 0) {
      append(at, " + ", value(offset));
      if (code_[offset].op == TENON_LOOP_INDEX) append(allowed, " && ", value(offset) + " >= 0");
    }
    return substitute(allowed.empty() ? "in$a[$b]" : "$c ? in$a[$b] : 0",
                      {std::to_string(instruction.immediate), at, allowed});
  }

  std::string position(const Instruction& instruction) {
    const TenonLoopAccess& access = *program_.accesses[instruction.access];
    std::string sum = access.offset == TENON_LOOP_ZERO ? "" : param(access.offset);
    for (int loop = 0; loop < program_.rank; ++loop) {
      const TenonLoopParam stride = access.strides[loop];
      if (stride == TENON_LOOP_ZERO) continue;
      append(sum, " + ", counter(loop) + (stride == TENON_LOOP_ONE ? "" : " * " + param(stride)));
    }
    return sum.empty() ? "0" : sum;
  }

  // The condition for being inside; empty if every point is.
  std::string window(const Instruction& instruction) {
    const TenonLoopAccess& access = *program_.accesses[instruction.access];
    std::string inside;
    for (int loop = 0; access.begin != nullptr && loop < program_.rank; ++loop) {
      if (access.begin[loop] != TENON_LOOP_ZERO)
        append(inside, " && ", counter(loop) + " >= " + param(access.begin[loop]));
      if (access.end[loop] != program_.extents[loop])
        append(inside, " && ", counter(loop) + " < " + param(access.end[loop]));
    }
    return inside;
  }

  static void append(std::string& list, std::string_view separator, const std::string& term) {
    list.append(list.empty() ? "" : separator).append(term);
  }

  const TenonLoopProgram& program_;
  std::span<const Instruction> code_;
  const Dialect& dialect_;
  ScalarSource scalars_;
  PackSource packs_;
  std::string group_size_;
  int held_packs_;
  int inner_;
  std::string body_;
  size_t depth_ = 1;
  std::set<TenonLoopParam> used_params_;
  bool is_held_ = false;
  std::set<int> held_;  // the loads and stores whose registers a held row has declared
  Indices packed_;      // the loads and stores that the open pass makes by packs
};

}  // namespace tenon::plugin::detail
