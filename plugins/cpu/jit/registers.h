// Keeps the values of one straight-line block in vector registers, as far as they go.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace tenon::cpu {

// When they run out, the value that is needed last gives way.
class Registers {
 public:
  static constexpr int kNone = -1;

  // Called before a value that has no copy in memory loses its register.
  using Spill = std::function<void(int value, int reg)>;

  // `uses` has, for each value, the steps that read it, in order.
  Registers(int count, std::vector<std::vector<int>> uses, Spill spill)
      : holders_(count, kNone),
        places_(uses.size(), kNone),
        uses_(std::move(uses)),
        spill_(std::move(spill)) {}

  int place_of(int value) const { return places_[value]; }

  // A register beyond those that are shared out, which the value must leave as it is.
  void pin(int value, int reg) { places_[value] = reg; }

  // A register for the value. It takes none from an operand of this step.
  int take(int value, int step) {
    const auto next_use = [&](int holder) {
      return holder == kNone ? INT32_MAX : *std::ranges::lower_bound(uses_[holder], step);
    };
    auto slot = std::ranges::find(holders_, kNone);
    if (slot == holders_.end()) slot = std::ranges::max_element(holders_, {}, next_use);
    const int reg = static_cast<int>(slot - holders_.begin());
    if (*slot != kNone) {
      spill_(*slot, reg);
      places_[*slot] = kNone;
    }
    *slot = value;
    return places_[value] = reg;
  }

  bool is_dead_after(int value, int step) const {
    return uses_[value].empty() || uses_[value].back() <= step;
  }

  // Whether the step's result may overwrite this operand.
  bool can_reuse(int value, int step) const {
    return is_dead_after(value, step) && places_[value] != kNone &&
           places_[value] < std::ssize(holders_);
  }

  void hand_over(int from, int to) {
    places_[to] = std::exchange(places_[from], kNone);
    holders_[places_[to]] = to;
  }

  void release_if_dead(int value, int step) {
    if (can_reuse(value, step)) holders_[std::exchange(places_[value], kNone)] = kNone;
  }

 private:
  std::vector<int> holders_;  // by register
  std::vector<int> places_;   // by value
  std::vector<std::vector<int>> uses_;
  Spill spill_;
};

}  // namespace tenon::cpu
