// What the definitions of the text ops share. docs/text.md gives their meaning.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/plugin/registrar.h"

namespace tenon::text {

using plugin::Call;
using plugin::Node;
using plugin::Operand;
using plugin::Registrar;
using plugin::view;

using Outputs = std::span<TenonType>;
using Infer = void (*)(const Node&, Outputs);

// The families, one a file.
void add_character_ops(Registrar& registrar);
void add_joining_ops(Registrar& registrar);
void add_number_ops(Registrar& registrar);
void add_pattern_ops(Registrar& registrar);
void add_splitting_ops(Registrar& registrar);
void add_table_ops(Registrar& registrar);

inline constexpr std::string_view kWhitespace = " \t\n\v\f\r";

[[noreturn]] void invalid(const std::string& message);
// For a message: in quotes, and cut short if it is long.
std::string quoted(std::string_view text);
std::string_view stripped(std::string_view text);

// ---- Type rules ----

inline constexpr int kAnyRank = -1;

// Gives the input if it has one of the types, and that rank.
Operand expect(const Node& node, int input, std::initializer_list<TenonDType> dtypes,
               int rank = kAnyRank);
TenonType shaped(TenonDType dtype, plugin::Dims dims);
// A vector whose length is in a size input.
TenonType counted(TenonDType dtype, const Node& node, int input);

// One result for each string.
template <TenonDType kResult>
void infer_map(const Node& node, Outputs outputs) {
  outputs[0] = shaped(kResult, expect(node, 0, {TENON_DT_STRING}).dims());
}

// ---- Kernels ----

template <typename T = TenonString>
std::span<T> elements(const Operand& operand) {
  return {operand.data<T>(), static_cast<size_t>(operand.size())};
}

// Writes `function(text)` for each string of the first input.
template <typename Function>
void map_strings(const Call& call, const Function& function) {
  auto* result = call.output().data<decltype(function(std::string_view()))>();
  for (const TenonString text : elements(call.input(0))) *result++ = function(view(text));
}

// A part of an input's string, which needs no copy.
inline TenonString borrowed(std::string_view text) { return {text.data(), text.size()}; }

// Throws unless the lengths of rows add up to `total`.
void expect_total(std::span<const int64_t> lengths, int64_t total);

// The first input as consecutive rows, whose lengths are the second.
template <typename T = TenonString>
std::vector<std::span<T>> rows_of(const Call& call) {
  const std::span<int64_t> lengths = elements<int64_t>(call.input(1));
  std::span<T> rest = elements<T>(call.input(0));
  expect_total(lengths, std::ssize(rest));
  std::vector<std::span<T>> rows;
  for (const int64_t length : lengths) {
    rows.push_back(rest.first(length));
    rest = rest.subspan(length);
  }
  return rows;
}

// Fills an output whose length came from a size input, which nothing says is right.
template <typename T = TenonString>
class Filler {
 public:
  explicit Filler(const Operand& output) : rest_(elements<T>(output)) {}

  void add(T value) {
    if (rest_.empty()) invalid("the count of results is too small");
    rest_.front() = value;
    rest_ = rest_.subspan(1);
  }
  void finish() const {
    if (!rest_.empty()) invalid("the count of results is too large");
  }

 private:
  std::span<T> rest_;
};

// A kernel that works with an `Index`, such as a hash table, which is built from the second input
// as `Index(operand, data)`: once if that is constant, and otherwise in each run.
template <typename Index, void (*run)(const Call&, const Index&)>
class Indexed {
 public:
  explicit Indexed(const Call& call) {
    if (const void* data = call.input(1).constant()) index_.emplace(call.input(1), data);
  }

  uint64_t copied_inputs() const { return index_ ? 1 << 1 : 0; }

  plugin::Launch bind(const Call& /*call*/) const {
    if (index_) return {.run = [&index = *index_](const Call& call) { run(call, index); }};
    return {.run = [](const Call& call) { run(call, Index(call.input(1), call.input(1).data())); },
            .algorithm = "rebuilt in each run"};
  }

 private:
  std::optional<Index> index_;
};

// ---- Registration ----

// Every attribute is required.
struct Definition {
  TenonOp op() const;
  TenonKernel kernel() const;

  const char* name;
  int32_t num_inputs = 1;
  int32_t num_outputs = 1;
  uint64_t size_inputs = 0;
  std::vector<TenonAttr> attrs;
};

template <Infer infer, plugin::Stage run>
void define(Registrar& registrar, const Definition& definition) {
  registrar.add_op<infer>(definition.op());
  registrar.add_function<run>(definition.kernel());
}

template <Infer infer, plugin::Kernel Kernel>
void define(Registrar& registrar, const Definition& definition) {
  registrar.add_op<infer>(definition.op());
  registrar.add_kernel<Kernel>(definition.kernel());
}

}  // namespace tenon::text
