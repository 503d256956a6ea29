#include "core/loops/loop_program.h"

#include <algorithm>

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

}  // namespace

LoopProgram::LoopProgram(LoopNest nest) {
  drop_unit_loops(nest);
  merge_loops(nest);
  const bool reduces =
      std::ranges::count(nest.instructions, TENON_LOOP_REDUCE, &TenonLoopInstruction::op) > 0;
  if (nest.extents.empty() || (reduces && nest.row_rank == 0)) {
    append_unit_loop(nest);
    nest.row_rank = reduces ? 1 : 0;
  }

  params_ = std::move(nest.params);
  instructions_ = std::move(nest.instructions);
  for (const TenonLoopInstruction& i : instructions_) {
    key_ +=
        cat(join(Ints{i.op, i.dtype, i.args[0], i.args[1], i.args[2], i.access, i.immediate}), ";");
  }
  key_ += cat(nest.row_rank);
  const TenonLoopParam* extents = add_params(nest.extents);
  for (const Access& access : nest.accesses) {
    accesses_.push_back({sizeof(TenonLoopAccess), add_param(access.offset),
                         add_params(access.strides), add_params(access.begin),
                         add_params(access.end)});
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

const TenonLoopParam* LoopProgram::add_params(const Shape& values) {
  std::vector<TenonLoopParam>& list = lists_.emplace_back();
  key_ += "[";
  for (const Dim& value : values) list.push_back(add_param(value));
  key_ += "]";
  return list.empty() ? nullptr : list.data();
}

}  // namespace tenon
