// A set of nodes that one nest of loops computes.
//
// A region grows from its root towards the inputs. Its first loops are the root's axes. Each member
// is computed at the elements that the other members want, so movement is only index arithmetic.
// Reductions all run along the same innermost loops, the row.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/loops/index_map.h"

namespace tenon {

// Whether the node is elementwise, movement or a reduction that loops can express.
bool has_loop_form(const Node& node);

class Region {
 public:
  // A member, for one map of its result.
  struct Evaluation {
    IndexMap result;
    std::vector<IndexMap> operands;
  };
  struct Member {
    const Node* node;
    std::vector<Evaluation> evaluations;
  };
  struct Output {
    Value value;
    IndexMap map;
  };

  Region(const Node& root, ShapeOf shape_of);

  // Whether a member reads the value, through any views.
  bool reads(Value value) const;

  // Adds a node that comes before all members, if that is possible and worth it. `is_output` says
  // whether anything else reads it. One that no member reads must have the root's shape.
  bool try_add(const Node& node, bool is_output);

  const Shape& extents() const { return extents_; }
  // The first loop of the row; past the last loop if nothing is reduced.
  int row_begin() const { return row_begin_; }
  // The root first, and then backwards through the graph.
  const std::vector<Member>& members() const { return members_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  // The member that bad data, such as an index or an integer divisor, can make fail, or null. There
  // is at most one, so that an error can name it.
  const Node* faulting() const { return faulting_; }
  Shape shape_of(Value value) const { return shape_of_(value); }

 private:
  IndexMap root_map() const;
  bool skips(const IndexMap& map, int loop) const { return extents_[loop] != 1 && !map.uses(loop); }
  bool is_worth_fusing(const Node& node, const IndexMap& map) const;
  bool can_store(const IndexMap& map) const;
  bool run_along_row(const Node& reduce, IndexMap& operand);
  void request_operands(const Member& member);

  ShapeOf shape_of_;
  Shape root_shape_;
  Shape extents_;
  int row_begin_;
  bool has_row_ = false;
  const Node* faulting_ = nullptr;
  std::vector<Member> members_;
  std::vector<Output> outputs_;
  // By the id of a value that is no view.
  std::map<int, std::vector<IndexMap>> requests_;
  std::set<int> wanted_in_memory_;
};

}  // namespace tenon
