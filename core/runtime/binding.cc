#include "core/runtime/binding.h"

#include <algorithm>
#include <map>

#include "core/elements.h"
#include "core/error.h"
#include "core/growth.h"
#include "core/ops/op_def.h"
#include "core/runtime/memory_planner.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

SymbolValues values_in(const Dim& dim, const SymbolValues& symbols) {
  std::set<std::string> names;
  dim.collect_symbols(names);
  SymbolValues values;
  for (const std::string& name : names) values[name] = symbols.at(name);
  return values;
}

// Assumptions mostly fail because a dimension is 0 or 1. Fixing only those keeps the rest general.
Miss miss_on(const Dim& dim, const SymbolValues& symbols) {
  const SymbolValues all = values_in(dim, symbols);
  SymbolValues special = all;
  std::erase_if(special, [](const auto& symbol) { return symbol.second > 1; });
  return {special.empty() ? all : special};
}

std::optional<Miss> check_guards(const std::vector<Guard>& guards, const SymbolValues& symbols) {
  Miss wanted;
  for (const Guard& guard : guards) {
    if (guard.kind == Guard::kFixed) {
      wanted.symbols.merge(values_in(guard.dim, symbols));
    } else if (!guard.holds(symbols)) {
      if (guard.chosen) {
        const Dim chosen = guard.dim + *guard.chosen;
        const StatusOr<int64_t> value = catching([&] { return chosen.evaluate(symbols); });
        if (value.ok()) return Miss{.choices = {{chosen.to_string(), *value}}};
      }
      Miss miss = miss_on(guard.dim, symbols);
      miss.symbols.merge(degenerate_symbols(guards, symbols));
      return miss;
    }
  }
  return wanted.symbols.empty() ? std::nullopt : std::optional(wanted);
}

class Binder {
 public:
  Binder(const Plan& plan, const Prologue& prologue, const Segment& segment,
         const Settings& settings, const Loans& loans, const BoundSegment* earlier,
         BoundSegment& bound)
      : plan_(plan),
        prologue_(prologue),
        segment_(segment),
        settings_(settings),
        loans_(loans),
        earlier_(earlier),
        changes_(earlier != nullptr ? bound.step_symbols->changes(earlier->symbols, bound.symbols)
                                    : 0),
        keeps_offsets_(earlier != nullptr && plan.ports.empty()),
        bound_(bound),
        planners_{MemoryPlanner(kHostAlignment), MemoryPlanner(plan.device->alignment())} {}

  std::optional<Miss> run() {
    bound_.steps.reserve(segment_.end_step - segment_.first_step);
    if (earlier_ != nullptr) bound_.buffers = earlier_->buffers;
    bound_.buffers.resize(segment_.end_buffer - segment_.first_buffer);
    for (int index = segment_.first_step; index < segment_.end_step; ++index) {
      if (is_unchanged(index)) {
        bound_.steps.push_back(earlier_->steps[index - segment_.first_step]);
      } else if (std::optional<Miss> miss = add_step(index)) {
        return miss;
      }
    }
    if (keeps_offsets_) {
      bound_.arena_sizes = earlier_->arena_sizes;
    } else {
      for (int index = segment_.first_step; index < segment_.end_step; ++index)
        place_buffers(index);
      for (const Memory memory : {kHostMemory, kDeviceMemory})
        bound_.arena_sizes[memory] = planners_[memory].arena_size();
    }
    if (plan_.device->can_record()) find_spans();
    if (&segment_ == &plan_.segments.back()) lay_out_outputs();
    return std::nullopt;
  }

 private:
  // A buffer whose size has changed gets up to this much more room, so that the masks of a
  // decoder's next tokens fit where they are.
  static constexpr size_t kSlack = 16 << 10;

  BoundBuffer& slot(int buffer) { return bound_.buffers[buffer - segment_.first_buffer]; }
  BoundStep& bound_step(int index) { return bound_.steps[index - segment_.first_step]; }

  bool is_unchanged(int index) const {
    return earlier_ != nullptr && plan_.steps[index].kind == Step::kKernel &&
           (bound_.step_symbols->of_step(index - segment_.first_step) & changes_) == 0;
  }

  void resize(BoundBuffer& buffer, size_t size) {
    buffer.size = size;
    if (size <= buffer.room && buffer.room - size <= 2 * kSlack) return;
    buffer.room = size + (earlier_ != nullptr ? std::min(size, kSlack) : 0);
    keeps_offsets_ = false;
  }

  std::optional<Miss> add_step(int index) {
    const Step& step = plan_.steps[index];
    if (step.kind == Step::kAppend) {
      bound_.steps.push_back(
          with_context([&] { return describe(*step.node); },
                       [&] { return bind_append(plan_.buffers[step.outputs[0]].index); }));
      return std::nullopt;
    }
    const int first = prologue_.first_alike[index];
    bool writes = false;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const Buffer& buffer = plan_.buffers[step.outputs[i]];
      const size_t size = first != index ? slot(plan_.steps[first].outputs[i]).size
                                         : with_context([&] { return describe(*step.node); },
                                                        [&] { return size_of(buffer.value); });
      slot(step.outputs[i]).size = size;
      if (buffer.kind == Buffer::kArena) resize(slot(step.outputs[i]), size);
      writes |= size > 0;
    }
    if (step.kind == Step::kKernel && writes && first == index) {
      if (std::optional<Miss> miss = unexpected_empty_input(*step.node)) return miss;
    }
    const bool has_work = step.kind == Step::kCall || (writes && !loans_.skips(plan_, index));
    bound_.steps.push_back(first != index ? bound_step(first)
                                          : (has_work ? bind_step(index) : BoundStep()));
    BoundStep& bound = bound_.steps.back();
    bound.scratch =
        earlier_ != nullptr ? earlier_->steps[index - segment_.first_step].scratch : BoundBuffer();
    resize(bound.scratch, bound.kernel ? bound.kernel->scratch_size() : 0);
    return std::nullopt;
  }

  size_t size_of(Value value) {
    dims_.clear();
    for (const Dim& dim : value.shape()) dims_.push_back(dim.evaluate(bound_.symbols));
    return byte_size(value.dtype(), dims_);
  }

  std::shared_ptr<const TensorLayout> dense_layout(Value value) const {
    return make_layout(value.dtype(), evaluate(value.shape(), bound_.symbols));
  }

  // Once the dimension is a constant 0, placement finds a kernel that can cope.
  std::optional<Miss> unexpected_empty_input(const Node& node) const {
    const KernelChoice& choice = plan_.assignment(node).choice;
    if ((choice.kernel->abi.flags & TENON_KERNEL_EMPTY_INPUTS) != 0) return std::nullopt;
    if (!choice.partition) return empty_input(node);
    for (const Partition::Member& member : choice.partition->members) {
      if (std::optional<Miss> miss = empty_input(*member.node)) return miss;
    }
    return std::nullopt;
  }

  std::optional<Miss> empty_input(const Node& node) const {
    for (const Value input : node.inputs) {
      if (!input) continue;
      for (const Dim& dim : input.shape()) {
        if (!dim.is_constant() && dim.evaluate(bound_.symbols) == 0)
          return miss_on(dim, bound_.symbols);
      }
    }
    return std::nullopt;
  }

  BoundStep bind_step(int index) {
    const Step& step = plan_.steps[index];
    const Node& node = *step.node;
    BoundStep bound;
    if (step.kind == Step::kKernel) {
      const KernelChoice& choice = plan_.assignment(node).choice;
      bound.kernel = std::make_shared<BoundKernel>(node, choice, prologue_.kernels[index],
                                                   bound_.symbols, settings_.for_step(plan_, node));
      bound.memory = plan_.buffers[step.outputs[0]].memory;
      bound.is_on_device = choice.device == plan_.device;
      bound.reports_faults = (choice.kernel->abi.flags & TENON_KERNEL_REPORTS_FAULTS) != 0;
      bound.may_fault = choice.may_fault();
      return bound;
    }
    if (step.kind == Step::kCall) {
      for (const Value input : node.inputs) bound.layouts.push_back(dense_layout(input));
      return bound;
    }
    bound.copy_size = slot(step.outputs[0]).size;
    if (step.kind == Step::kCopy && plan_.buffers[step.inputs[0]].kind == Buffer::kGrown)
      bound.layouts = {dense_layout(node.output())};
    if (step.kind == Step::kWriteSizes) {
      const Ints values = evaluate(node.attr<Shape>("values"), bound_.symbols);
      bound.sizes = unwrap(Tensor::allocate(node.types[0].dtype, {std::ssize(values)}));
      for (int64_t i = 0; i < std::ssize(values); ++i) set_element(bound.sizes, i, values[i]);
    }
    return bound;
  }

  const BoundStep& bind_append(int index) {
    const Append& append = plan_.appends[index];
    const auto [entry, is_new] = appends_.try_emplace(append.first_alike);
    BoundStep& bound = entry->second;
    if (!is_new) return bound;
    const Node& node = *append.node;
    Ints shape = evaluate(node.types[0].shape, bound_.symbols);
    Ints strides = strides_with_room(shape, append.axis);
    bound.layouts = {make_layout(node.types[0].dtype, std::move(shape), std::move(strides))};
    int64_t end = 0;
    for (const Value input : node.inputs)
      bound.ends.push_back(end += input.dim(append.axis).evaluate(bound_.symbols));
    return bound;
  }

  void lay_out_outputs() {
    const Values& outputs = plan_.graph->outputs();
    auto& layouts = bound_.output_layouts;
    layouts.resize(outputs.size());
    for (int i = 0; i < std::ssize(plan_.appends); ++i)
      layouts[plan_.appends[i].output] = bind_append(i).layouts[0];
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!layouts[i]) layouts[i] = dense_layout(outputs[i]);
    }
  }

  bool is_in_arena(int buffer) const {
    return plan_.buffers[buffer].kind == Buffer::kArena && !loans_.replaces(plan_, buffer);
  }

  bool can_be_recorded(const Step& step) const {
    const auto is_fixed = [&](int buffer) {
      return buffer == kNoBuffer || plan_.buffers[buffer].kind == Buffer::kConstant ||
             is_in_arena(buffer);
    };
    return step.kind == Step::kKernel &&
           plan_.assignment(*step.node).choice.device == plan_.device &&
           std::ranges::all_of(step.inputs, is_fixed) &&
           std::ranges::all_of(step.outputs, is_fixed);
  }

  // Replaying a single kernel would save nothing.
  void find_spans() {
    for (int index = segment_.first_step; index < segment_.end_step; ++index) {
      Span span{.first_step = index};
      int kernels = 0;
      for (; index < segment_.end_step && can_be_recorded(plan_.steps[index]); ++index) {
        if (!bound_step(index).kernel) continue;
        ++kernels;
        span.may_fault |= bound_step(index).may_fault;
      }
      span.end_step = index;
      if (kernels > 1) bound_.spans.push_back(span);
    }
  }

  // Whether the buffer is in this segment's arena, and free after step `index`.
  bool dies_at(int buffer, int index) const {
    return buffer >= segment_.first_buffer && is_in_arena(buffer) &&
           plan_.buffers[buffer].last_step == index;
  }

  // The input whose memory the kernel's first output can take over, or kNoBuffer.
  int overwritable_input(int index) {
    const Step& step = plan_.steps[index];
    if (step.kind != Step::kKernel || !is_in_arena(step.outputs[0])) return kNoBuffer;
    const Node& node = *step.node;
    const KernelChoice& choice = plan_.assignment(node).choice;
    uint64_t candidates = choice.kernel->abi.overwritable_inputs;
    if (choice.loop) candidates &= choice.loop->overwritable_inputs();
    for (size_t i = 0; i < std::min<size_t>(step.inputs.size(), 64); ++i) {
      const int buffer = step.inputs[i];
      if ((candidates >> i & 1) == 0 || !dies_at(buffer, index) ||
          std::ranges::count(step.inputs, buffer) > 1)
        continue;
      // A loop program sees only memory, whatever shape the value had.
      if (choice.loop ? node.inputs[i].dtype() == node.types[0].dtype &&
                            slot(buffer).size == slot(step.outputs[0]).size
                      : node.inputs[i].type() == node.types[0]) {
        return buffer;
      }
    }
    return kNoBuffer;
  }

  void place_buffers(int index) {
    const Step& step = plan_.steps[index];
    const int overwritten = overwritable_input(index);
    for (const int buffer : step.outputs) {
      if (!is_in_arena(buffer)) continue;
      if (buffer == step.outputs[0] && overwritten != kNoBuffer) {
        slot(buffer).offset = slot(overwritten).offset;
        slot(buffer).room = slot(overwritten).room;
      } else {
        slot(buffer).offset = planner(buffer).take(slot(buffer).room);
      }
    }
    if (BoundBuffer& scratch = bound_step(index).scratch; scratch.room > 0) {
      scratch.offset = planner(step.outputs[0]).take(scratch.room);
      planner(step.outputs[0]).give_back(scratch.offset, scratch.room);
    }
    for (const std::vector<int>* buffers : {&step.inputs, &step.outputs}) {
      for (const int& buffer : *buffers) {
        if (buffer != overwritten && dies_at(buffer, index) &&
            std::find(buffers->data(), &buffer, buffer) == &buffer)
          planner(buffer).give_back(slot(buffer).offset, slot(buffer).room);
      }
    }
  }

  MemoryPlanner& planner(int buffer) { return planners_[plan_.buffers[buffer].memory]; }

  const Plan& plan_;
  const Prologue& prologue_;
  const Segment& segment_;
  const Settings& settings_;
  const Loans& loans_;
  const BoundSegment* earlier_;
  StepSymbols::Set changes_;  // since then
  bool keeps_offsets_;        // not with ports, whose loans may differ
  BoundSegment& bound_;
  std::array<MemoryPlanner, kNumMemories> planners_;
  std::map<int, BoundStep> appends_;  // by the first alike
  Ints dims_;                         // spares `size_of` an allocation
};

}  // namespace

SymbolValues degenerate_symbols(const std::vector<Guard>& guards, const SymbolValues& symbols) {
  SymbolValues found;
  for (const Guard& guard : guards) {
    if (guard.kind == Guard::kFixed) continue;
    std::set<std::string> names;
    guard.dim.collect_symbols(names);
    const auto is_known = [&](const std::string& name) { return symbols.contains(name); };
    if (std::ranges::all_of(names, is_known) && !guard.holds(symbols))
      found.merge(values_in(guard.dim, symbols));
  }
  std::erase_if(found, [](const auto& symbol) { return symbol.second > 1; });
  return found;
}

std::variant<std::shared_ptr<const BoundSegment>, Miss> bind_segment(
    const Plan& plan, const Prologue& prologue, const Segment& segment, SymbolValues symbols,
    const Settings& settings, const Loans& loans, const BoundSegment* earlier) {
  if (std::optional<Miss> miss = check_guards(segment.guards, symbols)) return *miss;
  auto bound = std::make_shared<BoundSegment>();
  bound->segment = &segment;
  bound->settings = settings;
  bound->symbols = std::move(symbols);
  bound->step_symbols =
      earlier != nullptr ? earlier->step_symbols : std::make_shared<StepSymbols>(plan, segment);
  if (std::optional<Miss> miss =
          Binder(plan, prologue, segment, settings, loans, earlier, *bound).run())
    return *miss;
  return bound;
}

}  // namespace tenon
