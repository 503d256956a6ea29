// The iterations of a loop whose shapes have stopped changing. They need no lookup and no tensor:
// the body's steps just run again, with other addresses for its inputs and outputs.
#pragma once

#include <span>
#include <vector>

#include "core/runtime/executor.h"

namespace tenon {

// Goes with one ordinary run of a body, and does all later iterations if it can.
class SteadyLoop final : public Sequel {
 public:
  // That run is iteration `number` of at most `count`, and is given `carried`.
  SteadyLoop(int64_t number, int64_t count, std::span<const Tensor> carried)
      : number_(number), count_(count), carried_(carried) {}

  void follow(Execution& execution, std::vector<Tensor>& results) override;

  // If so, the results are those of the last iteration. But each stacked one has a new first axis,
  // with the values of all iterations from `number` on.
  bool has_ended_loop() const { return has_ended_loop_; }

 private:
  bool can_go_on(const Execution& execution, std::span<const Tensor> results) const;

  int64_t number_;
  int64_t count_;
  std::span<const Tensor> carried_;
  bool has_ended_loop_ = false;
};

}  // namespace tenon
