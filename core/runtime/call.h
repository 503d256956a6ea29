// The work of the steps that take and give whole tensors: control flow, and sequences.
#pragma once

#include <memory>
#include <vector>

#include "core/graph/graph.h"
#include "tenon/model.h"

namespace tenon {

class Profile;
class Runner;
struct Settings;

struct CallContext {
  const Settings& settings;
  const SymbolValues& symbols;  // those that are known before the call
  Profile* profile;             // or null
};

// Any number of threads may run one at once.
class Call {
 public:
  virtual ~Call() = default;

  // Operands and results are dense, in any memory, and never written. There is one result for each
  // of the node's, though it may have another type.
  virtual std::vector<Tensor> run(std::vector<Tensor> operands,
                                  const CallContext& context) const = 0;

  // Whether, despite that, its operands and results may be grown ones, as in core/growth.h.
  virtual bool takes_gaps() const { return false; }

  // These three concern its subgraphs.
  virtual void explain(std::vector<StepInfo>& /*steps*/) const {}
  virtual size_t byte_size() const { return 0; }
  virtual void release_memory() const {}
};

// The node and `owner`, whose program has it, must outlive the call.
std::shared_ptr<const Call> make_call(const Node& node, Runner* owner);

// The first element of a tensor in any memory.
int64_t read_integer(const Tensor& tensor);
Tensor integer_scalar(DType dtype, int64_t value);

}  // namespace tenon
