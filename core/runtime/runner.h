// Runs a source on a device, tracing it again whenever a guard fails. Models, functions and eager
// ops are all runners.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/graph/source.h"
#include "core/ops/draws.h"
#include "core/runtime/program.h"
#include "core/runtime/thread_share.h"
#include "tenon/model.h"

namespace tenon {

class StatefulSource;

struct RunOptions {
  // In the signature's order. It may be empty, and so may each tensor in it.
  std::span<const Tensor> targets;
  bool keeps_outputs = false;  // as in Request
  std::vector<StepInfo>* steps = nullptr;
  StepObserver observer;  // takes the place of `steps`
};

// Any number of threads may use one at once. Failures are thrown.
class Runner {
 public:
  // The pool's device takes the place of `options.device`. `examples`, if any, are the first run's
  // inputs: a program that could not run them is not compiled until other inputs need it.
  Runner(std::shared_ptr<const Source> source, ModelOptions options,
         std::shared_ptr<WorkspacePool> workspaces, std::span<const Tensor> examples = {});
  // For a subgraph of a program of `outer`, whose options, constants and workspaces it shares.
  Runner(std::shared_ptr<const Source> source, Runner& outer);

  const Signature& signature() const { return stateful_ != nullptr ? without_state_ : signature_; }
  const ModelOptions& options() const { return options_; }
  const Device& device() const { return placer_.device(); }
  // Throws FAILED_PRECONDITION if the steps depend on the inputs.
  const Plan& general_plan() const;
  bool has_general_plan() const;
  // The steps of that plan, and of the subgraphs that have one.
  void explain(std::vector<StepInfo>& steps) const;
  // An estimate, without constants and arenas.
  size_t byte_size() const { return byte_size_; }

  // Inputs and outputs follow the signature.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& how = {});
  // The same for a subgraph, within a run of its outer program. The inputs must fit the signature.
  std::vector<Tensor> run_within(std::span<const Tensor> inputs, const Settings& settings,
                                 Profile* profile, Sequel* sequel);

  void release_memory();
  // Also drops what was made for particular shapes or guaranteed inputs. False if there was none.
  bool forget_programs();
  // The part of that which is this runner's own.
  void forget_bindings();

 private:
  // What one trace takes as given.
  struct Specialization {
    bool operator<(const Specialization& other) const {
      return std::tie(ranks, trust_names, fixed, choices) <
             std::tie(other.ranks, other.trust_names, other.fixed, other.choices);
    }

    // False if the miss says nothing new.
    bool learn(const Miss& miss);

    Ints ranks;  // of each input, or kNotFed
    // Whether dimensions of one name are taken to be equal. Exporters reuse names such as "?".
    bool trust_names = true;
    SymbolValues fixed;
    SymbolValues choices;
  };

  // Where a run with certain input shapes ended up after its misses.
  struct Shortcut {
    Specialization specialization;
    std::weak_ptr<const Program> program;
  };

  void compile_general(std::span<const Tensor> examples);
  std::vector<Tensor> run_with_state(std::span<const Tensor> inputs, const RunOptions& how);
  std::vector<Tensor> run_checked(std::span<const Tensor> inputs, const RunOptions& how);
  std::vector<Tensor> dispatch(std::span<const Tensor> inputs, const Request& request);
  std::vector<Tensor> run_specialised(std::span<const Tensor> inputs, const Request& request,
                                      Workspace& workspace);
  std::shared_ptr<const Program> program_for(const Specialization& specialization);
  Specialization first_guess(std::span<const Tensor> inputs) const;
  std::shared_ptr<const Program> compile(const Graph& graph);
  std::unique_ptr<Graph> trace(const Specialization& specialization) const;
  void add_nodes(Graph& graph, const Specialization& specialization) const;
  Values add_inputs(Graph& graph, const Specialization& specialization) const;
  void apply_fallback_policy(const Plan& plan);

  std::shared_ptr<const Source> source_;
  ModelOptions options_;
  Signature signature_;  // with the state, if the source has any
  const StatefulSource* stateful_ = nullptr;
  Signature without_state_;
  Fallback fallback_;
  Placer placer_;
  ThreadUse thread_use_;
  Runner& root_;  // which runs the whole model
  std::shared_ptr<SharedCaches> caches_;
  // The program for the declared inputs, with nothing fixed; null if a rank is open, or if the
  // examples fix `fixed_by_examples_`.
  Ints general_ranks_;
  std::shared_ptr<const Program> general_;
  SymbolValues fixed_by_examples_;
  size_t byte_size_ = 0;
  std::atomic<bool> general_has_missed_ = false;
  LruCache<Specialization, const Program> programs_;
  LruCache<Ints, const Shortcut> shortcuts_;
  std::shared_ptr<WorkspacePool> workspaces_;
  RunCounter runs_;
  mutable std::mutex mutex_;  // for the rest
  SymbolValues last_choices_;
  std::set<std::string> warned_;
};

}  // namespace tenon
