// What a graph or a function must run, in order, with every name resolved.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/tensorflow/proto.h"

namespace tenon::tensorflow {

struct Routine;
struct Rule;
using RoutinePtr = std::shared_ptr<const Routine>;

// A result of a step, or an argument.
struct Endpoint {
  static constexpr int kArgument = -1;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;

  int step = kArgument;
  int index = 0;
};

struct Step {
  // Throws if the attribute names no function.
  const RoutinePtr& callee(const std::string& attribute) const;

  NodeDef def;
  const Rule* rule = nullptr;  // null if the op has none
  std::vector<Endpoint> inputs;
  std::vector<int> control_inputs;
  std::map<std::string, std::vector<RoutinePtr>> callees;  // by attribute
};

struct Routine {
  std::string name;
  size_t num_arguments = 0;
  std::vector<Step> steps;
  std::vector<Endpoint> results;
  bool must_compile = false;
  bool assigns = false;  // a variable, itself or through a call
  int depth = 0;         // of the calls, branches and loops in it
};

// Whether the op's result is its first input, whatever the type.
bool is_identity(const std::string& op);
bool is_call(const std::string& op);
bool is_while(const std::string& op);
bool is_variable(const std::string& op);
// Whether the op changes the variable that is its first input.
bool is_assignment(const std::string& op);

// The step that makes a value, past calls and identities. It is null for an outermost argument.
struct Origin {
  const Step* step = nullptr;
  int index = 0;
};

// Calls `visit` for each step, those of functions included, with the origins of its inputs. What a
// loop takes is held to stay the same, as handles do.
using Visitor = std::function<void(const Step& step, const std::vector<Origin>& inputs)>;
void walk(const Routine& routine, const Visitor& visit);

}  // namespace tenon::tensorflow
