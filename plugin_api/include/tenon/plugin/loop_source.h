// Turns a loop program into the source of one kernel for a GPU-like device, and into its launches.
//
//   accept    LoopSource::accept(call, target);
//   prepare   LoopSource source(call, target);  then compile source.text()
//   bind      LoopLaunch launch = source.bind(call);  upload launch.table() unless it is empty
//   run       launch.set_arguments(call, table, set_buffer, set_number);
//             start launch.groups() work-groups of target.group_size work-items
//
// The text holds no extent or stride, so a new shape compiles nothing. Register the kernel with
// kLoopKernel. plugins/opencl/loops.cc is a whole example.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tenon/plugin.h"
#include "tenon/plugin/call.h"
#include "tenon/plugin/dialect.h"
#include "tenon/plugin/loop_printer.h"

namespace tenon::plugin {

// What is true of every kernel that is built on LoopSource.
inline constexpr TenonKernel kLoopKernel{
    .op = TENON_OP_LOOP,
    .name = "generated_loop",
    .flags = TENON_KERNEL_EMPTY_INPUTS | TENON_KERNEL_REPORTS_FAULTS,
    .overwritable_inputs = ~uint64_t{0}};

struct LoopTarget {
  Dialect dialect;
  // A power of two, and no less than a warp. Reductions share up to 43 bytes for each work-item.
  int group_size = 256;
  // How many points a work-item takes before the work is spread over more of them; a multiple of 4.
  int points_per_item = 4;
  size_t max_argument_bytes = 1024;
  bool has_double = true;
  // Where there are rows enough for this many work-items, fewer share each row that is not
  // contiguous, so that neighbouring work-items read neighbouring rows.
  int64_t items_to_fill = std::numeric_limits<int64_t>::max();
  // How many packs of each operand a work-item can keep in registers from pass to pass.
  int held_packs = 0;
};

// One launch's geometry and arguments. Concurrent runs may share it.
class LoopLaunch {
 public:
  // In one dimension, and below 2^31.
  int64_t groups() const { return groups_; }

  // The params, if they are too many to be arguments. The plugin must then keep them in the
  // device's memory for as long as the launch.
  const std::vector<int64_t>& table() const { return table_; }

  // Gives each of the kernel's arguments, in order: a pointer as `set_buffer(handle)`, with the
  // handle of an allocation, and a 64-bit integer as `set_number(value)`. An empty operand's handle
  // may be null. `table` is the handle of the uploaded table, if there is one.
  template <typename SetBuffer, typename SetNumber>
  void set_arguments(const Call& call, void* table, const SetBuffer& set_buffer,
                     const SetNumber& set_number) const {
    const auto set_memory = [&](TenonMemory memory) {
      set_buffer(memory.handle);
      set_number(static_cast<int64_t>(memory.offset));
    };
    for (const int64_t input : inputs_) set_memory(call.input(input).memory());
    for (const int64_t output : outputs_) set_memory(call.output(output).memory());
    if (can_fault_) {
      set_memory(call.raw().fault_word);
      set_number(int64_t{call.raw().fault_id});
    }
    if (!table_.empty()) set_buffer(table);
    for (const int64_t number : numbers_) set_number(number);
  }

  // For `tenon explain`, such as "12 x 256 work-items, 8 to a row".
  const std::string& description() const { return description_; }

 private:
  friend class LoopSource;

  std::vector<int64_t> inputs_;
  std::vector<int64_t> outputs_;
  bool can_fault_ = false;
  std::vector<int64_t> numbers_;
  std::vector<int64_t> table_;
  int64_t groups_ = 0;
  std::string description_;
};

class LoopSource {
 public:
  static constexpr const char* kEntry = "tenon_loop";

  // Declines a program with a type that the printer or the target lacks, or with more operands than
  // a kernel has arguments for. The types are bool, the integers of 8 to 64 bits, and the floats of
  // 16 to 64.
  static void accept(const Call& call, const LoopTarget& target) {
    for (const TenonLoopInstruction& instruction : detail::instructions_of(*call.node().loop)) {
      if (!detail::is_known(instruction))
        decline("the loop program has an instruction that is too new");
      (void)SourceType::of(instruction.dtype);
      if (instruction.dtype == TENON_DT_DOUBLE && !target.has_double)
        decline("the device has no float64");
    }
    if (spare_arguments(call, target) < 1) {
      decline(std::to_string(call.num_inputs() + call.node().num_outputs) +
              " operands are too many for a kernel's " + std::to_string(target.max_argument_bytes) +
              " bytes of arguments");
    }
  }

  LoopSource(const Call& call, const LoopTarget& target) : target_(target) {
    const TenonLoopProgram& program = *call.node().loop;
    const detail::LoopPrinter printer(program, target.dialect, target.group_size,
                                      target.points_per_item, target.held_packs);
    has_packs_ = printer.has_packs();
    can_hold_rows_ = printer.can_hold_rows();
    params_.assign(printer.used_params().begin(), printer.used_params().end());
    has_table_ = std::ssize(params_) > spare_arguments(call, target);
    blank_.can_fault_ = printer.can_fault();

    Header header{target.dialect.global};
    declare_operands(program, header);
    if (printer.can_fault()) {
      header.add_memory("i32", "fault");
      header.add_number("fault_id");
    }
    if (has_table_) header.add(substitute("$aconst i64* table", {header.global}));
    for (const char* name : {"tasks", "pieces", "length", "lane_bits"}) header.add_number(name);
    for (size_t i = 0; i < params_.size(); ++i) {
      const std::string name = "p" + std::to_string(params_[i]);
      if (has_table_) {
        header.locals += substitute("  const i64 $a = table[$b];\n", {name, std::to_string(i)});
      } else {
        header.add_number(name);
      }
    }
    const std::string kernel =
        substitute(target.dialect.kernel, {std::to_string(target.group_size)});
    text_ = substitute(
        "$a\n$b $c($d) {\n$e$f}\n",
        {printer.definitions(), kernel, kEntry, header.arguments, header.locals, printer.body()});
  }

  // A whole program, whose kernel is named kEntry. Compile it with the dialect's options.
  const std::string& text() const { return text_; }

  LoopLaunch bind(const Call& call) const {
    const TenonLoopProgram& program = *call.node().loop;
    const int64_t* const params = call.node().loop_params;
    int64_t rows = 1;
    int64_t length = 1;
    for (int loop = 0; loop < program.rank; ++loop)
      (loop < detail::first_inner_loop(program) ? rows : length) *= params[program.extents[loop]];

    const int64_t lanes = program.row_rank > 0 ? lanes_of_row(rows, length)
                                               : lanes_for(length, target_.points_per_item);
    const int64_t pieces =
        program.row_rank > 0 ? 1 : divide_up(length, lanes * target_.points_per_item);

    LoopLaunch launch = blank_;
    launch.groups_ = divide_up(rows * pieces * lanes, target_.group_size);
    if (launch.groups_ > std::numeric_limits<int32_t>::max())
      throw Error(TENON_RESOURCE_EXHAUSTED, "the loops need 2^31 work-groups or more");
    launch.numbers_ = {rows * pieces, pieces, length,
                       std::countr_zero(static_cast<uint64_t>(lanes))};
    for (const TenonLoopParam param : params_)
      (has_table_ ? launch.table_ : launch.numbers_).push_back(params[param]);
    launch.description_ =
        substitute("$a x $b work-items, $c to a row",
                   {std::to_string(launch.groups_), std::to_string(target_.group_size),
                    std::to_string(lanes * pieces)});
    return launch;
  }

 private:
  // The kernel's arguments, and the lines that make typed pointers and params of them.
  struct Header {
    void add(const std::string& argument) {
      arguments.append(arguments.empty() ? "\n    " : ",\n    ").append(argument);
    }
    void add_number(const std::string& name) { add("i64 " + name); }
    // OpenCL has no pointers into a buffer, so the offset travels beside it.
    void add_memory(std::string_view type, const std::string& name) {
      add(substitute("$au8* $b_buffer, i64 $b_offset", {global, name}));
      locals +=
          substitute("  $a$b* const $c = ($a$b*)($c_buffer + $c_offset);\n", {global, type, name});
    }

    std::string_view global;
    std::string arguments;
    std::string locals;
  };

  static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

  int64_t lanes_for(int64_t work, int64_t each) const {
    const int64_t wanted = std::min<int64_t>(work / each + (work % each != 0), target_.group_size);
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(wanted)));
  }

  int64_t lanes_of_row(int64_t rows, int64_t length) const {
    if (can_hold_rows_ && length % detail::PackSource::kSize == 0)
      return lanes_for(length, int64_t{detail::PackSource::kSize} * target_.held_packs);
    const int64_t most = lanes_for(length, target_.points_per_item);
    if (has_packs_) return most;
    return std::min(most, lanes_for(target_.items_to_fill, std::max<int64_t>(rows, 1)));
  }

  // How many arguments are left for params, after the operands, the fault word and the geometry.
  static int64_t spare_arguments(const Call& call, const LoopTarget& target) {
    const int64_t operands = call.num_inputs() + call.node().num_outputs;
    return static_cast<int64_t>(target.max_argument_bytes / 8) - 2 * operands - 3 - 4;
  }

  void declare_operands(const TenonLoopProgram& program, Header& header) {
    std::map<int64_t, std::string> inputs;
    std::map<int64_t, std::string> outputs;
    for (const TenonLoopInstruction& instruction : detail::instructions_of(program)) {
      const std::string type(SourceType::of(instruction.dtype).name);
      if (instruction.op == TENON_LOOP_LOAD) inputs[instruction.immediate] = "const " + type;
      if (instruction.op == TENON_LOOP_STORE || instruction.op == TENON_LOOP_STORE_ROW)
        outputs[instruction.immediate] = type;
    }
    for (const auto& [index, type] : inputs) {
      header.add_memory(type, "in" + std::to_string(index));
      blank_.inputs_.push_back(index);
    }
    for (const auto& [index, type] : outputs) {
      header.add_memory(type, "out" + std::to_string(index));
      blank_.outputs_.push_back(index);
    }
  }

  LoopTarget target_;
  std::string text_;
  std::vector<TenonLoopParam> params_;  // those that the text uses
  bool has_table_ = false;
  bool has_packs_ = false;
  bool can_hold_rows_ = false;
  LoopLaunch blank_;  // what all launches have in common
};

}  // namespace tenon::plugin
