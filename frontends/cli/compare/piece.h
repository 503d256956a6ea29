// Cuts nodes out of a graph, with the operands that they had in a run.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/graph/source.h"
#include "tenon/model.h"

namespace tenon::cli {

using Nodes = std::vector<const Node*>;

// A model of static shapes, and its inputs. Large constants are guaranteed inputs, which keeps the
// text short, and every input has a type that an .npz file can hold.
struct Piece {
  std::shared_ptr<const Source> source() const;

  std::string text;
  NamedTensors inputs;
};

// The values of one graph in one run. One that was not recorded is computed, on the trusted device,
// from those that were.
class Recording {
 public:
  // `feeds` and `trusted` must outlive it.
  Recording(const NamedTensors& feeds, const ModelOptions& trusted)
      : feeds_(feeds), trusted_(trusted) {}

  const SymbolValues& symbols() const { return symbols_; }
  void set_symbols(SymbolValues symbols) { symbols_ = std::move(symbols); }
  void record(Value value, Tensor tensor) { tensors_[value.id()] = std::move(tensor); }
  // Records what is missing of these nodes' results, from one run on the trusted device.
  void fill_in(const Nodes& nodes);
  void forget(Value value) { tensors_.erase(value.id()); }

  Tensor get(Value value) const;
  // `nodes` are in the graph's order, and need not include the views between them.
  Piece cut(const Nodes& nodes, const Values& outputs) const;
  // What the trusted device makes of that piece.
  std::vector<Tensor> compute(const Nodes& nodes, const Values& outputs) const;

 private:
  bool has(Value value) const;

  const NamedTensors& feeds_;
  const ModelOptions& trusted_;
  SymbolValues symbols_;
  std::map<int, Tensor> tensors_;  // by value id
};

}  // namespace tenon::cli
