#include "core/loops/loop_program.h"

#include <algorithm>
#include <map>

#include "core/error.h"

namespace tenon {
namespace {

using Access = LoopNest::Access;

int first_row_loop(const LoopNest& nest) {
  return static_cast<int>(nest.extents.size()) - nest.row_rank;
}

bool is_open(const LoopNest& nest, const Access& access, int loop) {
  return access.begin.empty() ||
         (access.begin[loop] == 0 && access.end[loop] == nest.extents[loop]);
}

void erase_loop(LoopNest& nest, int loop) {
  if (loop >= first_row_loop(nest)) --nest.row_rank;
  nest.extents.erase(nest.extents.begin() + loop);
  for (Access& access : nest.accesses) {
    for (Shape* list : {&access.strides, &access.begin, &access.end}) {
      if (!list->empty()) list->erase(list->begin() + loop);
    }
  }
}

void append_unit_loop(LoopNest& nest) {
  nest.extents.emplace_back(1);
  for (Access& access : nest.accesses) {
    access.strides.emplace_back(0);
    if (access.begin.empty()) continue;
    access.begin.emplace_back(0);
    access.end.emplace_back(1);
  }
}

void drop_unit_loops(LoopNest& nest) {
  for (int loop = static_cast<int>(nest.extents.size()); loop-- > 0;) {
    const auto open = [&](const Access& access) { return is_open(nest, access, loop); };
    if (nest.extents[loop] == 1 && std::ranges::all_of(nest.accesses, open)) erase_loop(nest, loop);
  }
}

// Two neighbouring loops are one if every access steps from the inner's end to its next start.
void merge_loops(LoopNest& nest) {
  for (int inner = static_cast<int>(nest.extents.size()) - 1; inner > 0; --inner) {
    const int outer = inner - 1;
    const Dim extent = nest.extents[inner];
    const auto continues = [&](const Access& access) {
      return access.strides[outer] == access.strides[inner] * extent &&
             is_open(nest, access, inner);
    };
    if (inner == first_row_loop(nest) || !std::ranges::all_of(nest.accesses, continues)) continue;
    nest.extents[outer] = nest.extents[outer] * extent;
    for (Access& access : nest.accesses) {
      access.strides[outer] = access.strides[inner];
      if (access.begin.empty()) continue;
      access.begin[outer] = access.begin[outer] * extent;
      access.end[outer] = access.end[outer] * extent;
    }
    erase_loop(nest, inner);
  }
}

// Puts the loop along which a transposed input is contiguous next to the innermost one, so that the
// two make a tile that is good for reading and for writing.
void pair_contiguous_loops(LoopNest& nest) {
  const int64_t rank = std::ssize(nest.extents);
  if (nest.row_rank > 0 || rank < 3) return;
  for (const Access& transposed : nest.accesses) {
    const int64_t loop = std::ranges::find(transposed.strides, Dim(1)) - transposed.strides.begin();
    if (loop >= rank - 2 || transposed.strides.back() == 0) continue;
    const auto move = [&](Shape& list) {
      if (!list.empty()) std::rotate(list.begin() + loop, list.begin() + loop + 1, list.end() - 1);
    };
    move(nest.extents);
    for (Access& access : nest.accesses) {
      for (Shape* list : {&access.strides, &access.begin, &access.end}) move(*list);
    }
    return;
  }
}

uint64_t find_overwritable_inputs(const LoopNest& nest) {
  const auto is_store = [](const TenonLoopInstruction& i) {
    return i.op == TENON_LOOP_STORE || i.op == TENON_LOOP_STORE_ROW;
  };
  const TenonLoopInstruction& store = nest.instructions.back();
  if (store.op != TENON_LOOP_STORE || std::ranges::count_if(nest.instructions, is_store) > 1)
    return 0;
  const Access& written = nest.accesses[store.access];
  uint64_t inputs = ~uint64_t{0};
  for (const TenonLoopInstruction& load : nest.instructions) {
    if (load.op != TENON_LOOP_LOAD || load.immediate >= 64) continue;
    const Access& read = nest.accesses[load.access];
    if (load.args[0] >= 0 || !read.begin.empty() || read.offset != written.offset ||
        read.strides != written.strides) {
      inputs &= ~(uint64_t{1} << load.immediate);
    }
  }
  return inputs;
}

}  // namespace

std::optional<TenonLoopOp> arithmetic_op(const std::string& name) {
  static const auto* const ops = new std::map<std::string, TenonLoopOp>{
#define TENON_ROW(NAME, Op, operands) {#Op, TENON_LOOP_##NAME},
      TENON_LOOP_ARITHMETIC(TENON_ROW)
#undef TENON_ROW
  };
  const auto found = ops->find(name);
  return found != ops->end() ? std::optional(found->second) : std::nullopt;
}

LoopProgram::LoopProgram(LoopNest nest) {
  drop_unit_loops(nest);
  merge_loops(nest);
  pair_contiguous_loops(nest);
  overwritable_inputs_ = find_overwritable_inputs(nest);
  const bool reduces =
      std::ranges::count(nest.instructions, TENON_LOOP_REDUCE, &TenonLoopInstruction::op) > 0;
  if (nest.extents.empty() || (reduces && nest.row_rank == 0)) {
    append_unit_loop(nest);
    nest.row_rank = reduces ? 1 : 0;
  }

  params_ = std::move(nest.params);
  instructions_ = std::move(nest.instructions);
  for (const TenonLoopInstruction& i : instructions_) {
    const bool divides = i.op == TENON_LOOP_DIV || i.op == TENON_LOOP_REM;
    can_fault_ |=
        i.op == TENON_LOOP_INDEX || (divides && !is_floating(static_cast<DType>(i.dtype)));
    key_ +=
        cat(join(Ints{i.op, i.dtype, i.args[0], i.args[1], i.args[2], i.access, i.immediate}), ";");
  }
  key_ += cat(nest.row_rank);
  const TenonLoopParam* extents = add_params(nest.extents);
  for (const Access& access : nest.accesses) {
    accesses_.push_back({sizeof(TenonLoopAccess), add_param(access.offset),
                         add_params(access.strides), add_params(access.begin),
                         add_params(access.end, extents)});
    access_pointers_.push_back(&accesses_.back());
  }
  abi_ = {.struct_size = sizeof abi_,
          .rank = static_cast<int32_t>(nest.extents.size()),
          .row_rank = nest.row_rank,
          .extents = extents,
          .instructions = instructions_.data(),
          .accesses = access_pointers_.data(),
          .num_instructions = static_cast<int32_t>(instructions_.size()),
          .num_accesses = static_cast<int32_t>(accesses_.size()),
          .num_params = static_cast<int32_t>(params_.size())};
}

TenonLoopParam LoopProgram::add_param(const Dim& value) {
  auto param = static_cast<TenonLoopParam>(params_.size());
  if (value == 0 || value == 1) {
    param = value == 0 ? TENON_LOOP_ZERO : TENON_LOOP_ONE;
  } else {
    params_.push_back(value);
  }
  key_ += cat(" ", param);
  return param;
}

const TenonLoopParam* LoopProgram::add_params(const Shape& values, const TenonLoopParam* known) {
  std::vector<TenonLoopParam>& list = lists_.emplace_back();
  key_ += "[";
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_known = known != nullptr && params_[known[i]] == values[i];
    list.push_back(is_known ? known[i] : add_param(values[i]));
    if (is_known) key_ += " =";
  }
  key_ += "]";
  return list.empty() ? nullptr : list.data();
}

}  // namespace tenon
