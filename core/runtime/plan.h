// A plan: the flat list of steps that a run takes, and the buffers between them. It is made once
// for a program, and holds for all values of the symbols that pass its guards.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "core/debugger.h"
#include "core/graph/graph.h"
#include "core/passes/placement.h"

namespace tenon {

// A plan uses at most two memories, since every device but the chosen one works on the host's.
enum Memory { kHostMemory, kDeviceMemory, kNumMemories };

inline constexpr int kNoBuffer = -1;
inline constexpr int kNoPort = -1;

class Call;

// The memory of one value, and of its views, in one place.
struct Buffer {
  enum Kind {
    kInput,     // the caller's tensor
    kConstant,  // from the prologue; each reader has a buffer of its own
    kOutput,    // allocated by each run and handed to the caller
    kArena,
    kOperand,  // of a call, which takes it as a tensor
    kResult,   // of a call in an earlier segment, moved to this memory if need be
    kGrown,    // the output of an append, which has gaps
  };

  Kind kind;
  Memory memory;
  Value value;
  int index = 0;       // of the input, the output or the append
  int last_step = -1;  // that reads or writes it
  int port = kNoPort;  // of which it is an end
};

// A copy from an input to a device that keeps tensors, or from there to an output.
struct Port {
  int step;
  int host_buffer;
  bool is_only_use;  // of the host's buffer
};

// A Concat that the host does by growing an input into an output. See core/growth.h.
struct Append {
  const Node* node;
  int64_t axis;
  int input;
  int output;
  // The first append with operands of the same types.
  int first_alike;
};

struct Step {
  enum Kind {
    kKernel,
    kCopy,        // between memories, into an output, or from a grown buffer to a dense one
    kWriteSizes,  // a Sizes node
    kReadSizes,   // a ReadSizes node, which ends its segment
    kCall,        // so does this. Its inputs are only its constants, and it has no outputs
    kAppend,      // its first input is kNoBuffer, since it takes that tensor as it comes
  };

  Kind kind;
  const Node* node;         // for a copy, the one that made the value
  std::vector<int> inputs;  // buffers; kNoBuffer for an absent operand
  std::vector<int> outputs;
  std::shared_ptr<const Call> call;  // which the program supplies
};

// A run of steps whose dimensions are all known when it starts.
struct Segment {
  int first_step = 0;
  int end_step = 0;
  // The buffers that it creates.
  int first_buffer = 0;
  int end_buffer = 0;
  // Those that could not be checked any earlier.
  std::vector<Guard> guards;
};

// Nodes that run as one kernel: a region, or a partition.
struct Fusion {
  // Stands for them in steps and errors. It is in no graph, so its own results are no values.
  Node node;
  Values outputs;
  std::vector<const Node*> members;
};

struct Plan {
  const Assignment& assignment(const Node& node) const { return assignments[node.first_value_id]; }
  // Returns the node that stands for it.
  const Node& add_fusion(Fusion fusion, Assignment assignment);

  std::unique_ptr<const Graph> graph;
  const Device* device = nullptr;
  // By the id of a node's first value; for every live node that is not built in, and then each
  // fusion.
  std::vector<Assignment> assignments;
  std::deque<Fusion> fusions;
  bool must_compile = false;
  DType precision = DType::float32;
  Debugger debugger;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Segment> segments;
  std::vector<Port> ports;
  std::vector<Append> appends;
  bool grows_caches = false;  // here or in a subgraph
  bool has_calls = false;
};

// Throws UNIMPLEMENTED, listing every op that no device accepts; and INVALID_ARGUMENT if it must
// compile, and the device leaves an op to another.
Plan make_plan(const Graph& graph, const Placer& placer, bool optimize, Debugger debugger,
               bool grow_caches);

// As in TenonSettings. A device that merely stands in for the chosen one never lowers the
// precision.
TenonDType permitted_precision(const Plan& plan, const Node& node);

inline Memory memory_of(const Device& device) {
  return device.has_own_memory() ? kDeviceMemory : kHostMemory;
}

}  // namespace tenon
