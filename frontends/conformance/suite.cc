#include "frontends/conformance/suite.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "core/graph/text.h"
#include "core/loops/region.h"
#include "core/ops/op_def.h"
#include "frontends/conformance/checks.h"

namespace tenon::conformance {
namespace {

constexpr std::string_view kLoop = TENON_OP_LOOP;
constexpr std::string_view kGraph = TENON_OP_GRAPH;

using Forms = std::vector<std::shared_ptr<const Form>>;

Forms shared(std::vector<Form> forms) {
  Forms result;
  for (Form& form : forms) result.push_back(std::make_shared<const Form>(std::move(form)));
  return result;
}

// The types that arithmetic units have. The others are checked on small sizes only.
bool is_common(DType dtype) {
  return is_floating(dtype) ? info(dtype).bits >= 16
                            : (is_integer(dtype) || dtype == bool_) && info(dtype).bits >= 8;
}

std::shared_ptr<const Form> without_large_sizes(const Form& form) {
  auto small = std::make_shared<Form>(form);
  std::erase_if(small->sizes, [](const Ints& sizes) { return std::ranges::count(sizes, kLarge); });
  return small;
}

// What the core makes of a form at one type.
struct Typed {
  DType first_operand;  // what a kernel is registered for
  bool has_loop_form;
};

std::optional<Typed> find_typed(const Form& form, DType dtype) {
  if (form.only != DType::invalid && form.only != dtype) return std::nullopt;
  const auto graph = catching([&] { return parse_graph(graph_text(form, dtype)); });
  if (!graph.ok()) return std::nullopt;
  const Node& node = (*graph)->outputs()[0].node();
  return Typed{node.inputs.empty() ? node.types[0].dtype : node.inputs[0].dtype(),
               has_loop_form(node)};
}

// One part of a case's name, with nothing that a glob or a shell would read.
std::string plain_word(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '-'; }, '_');
  return text;
}

class Planner {
 public:
  explicit Planner(const Bench& bench) : bench_(bench), table_(interposer().device_table()) {
    const bool channels_last = capability("layout") != "channels_first";
    op_forms_ = shared(op_forms(channels_last));
    graph_forms_ = shared(graph_forms(channels_last));
  }

  std::vector<Case> plan() {
    const auto& kernels = interposer().kernels();
    for (size_t position = 0; position < kernels.size(); ++position) {
      if (kernels[position].device_type == bench_.device.type) add_kernel(position);
    }
    if (table_.wait != nullptr) {
      for (const auto& form : graph_forms_) {
        const Subject chain{form, float32, Route::kChain, std::nullopt, needed_};
        add_subject("Chain", chain);
        if (table_.replay == nullptr) continue;
        entries_.push_back(
            {{{cat("Replay/", form->name), "Replay", "float32", graph_text(*form, float32)},
              [&bench = bench_, chain] { return check_replay(bench, {chain}); }}});
      }
    }
    std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.one.info.op; });

    // All else rests on these.
    std::vector<Case> cases;
    const auto add_device_case = [&](const char* name, Verdict (*check)(const Bench&)) {
      cases.push_back(
          {{cat("Device/", name), "Device"}, [&bench = bench_, check] { return check(bench); }});
    };
    if (table_.allocate != nullptr) {
      add_device_case("copies", check_copies);
      if (table_.copy_within != nullptr) add_device_case("copies_within", check_copies_within);
      if (table_.wait != nullptr) add_device_case("queue_order", check_queue_order);
      add_device_case("exhaustion", check_exhaustion);
      add_device_case("leaks", check_memory_reuse);
    }
    tell_kernels_apart();
    for (Entry& entry : entries_) cases.push_back(std::move(entry.one));
    return cases;
  }

 private:
  struct Entry {
    Case one;
    std::optional<size_t> kernel;
  };

  std::string capability(const std::string& name) const {
    const auto found = bench_.device.capabilities.find(name);
    return found == bench_.device.capabilities.end() ? "" : tenon::to_string(found->second);
  }

  void add_kernel(size_t position) {
    const RegisteredKernel& kernel = interposer().kernels()[position];
    std::map<std::string, Candidates> by_op;
    const bool compiles_graphs = kernel.op == kGraph;
    if (compiles_graphs || (kernel.op == kLoop && bench_.device.has("xla"))) {
      const Route route = compiles_graphs ? Route::kPartition : Route::kFusion;
      for (const auto& form : graph_forms_) {
        for (const DType dtype : {float32, float16}) {
          const bool wanted = kernel.dtype() == DType::invalid ? dtype == float32 || form->is_basic
                                                               : dtype == kernel.dtype();
          if (wanted)
            by_op[compiles_graphs ? "Graph" : "Fusion"].push_back(
                {form, dtype, route, position, needed_});
        }
      }
    }
    for (const auto& form : op_forms_) {
      if (form->op == kernel.op || kernel.op == kLoop || compiles_graphs)
        add_types(form, position, by_op[form->op]);
    }
    for (auto& [op, subjects] : by_op) {
      if (subjects.empty()) continue;
      // The stress cases are for the most common type and the plainest form that the kernel takes.
      std::ranges::stable_sort(subjects, {}, [](const Subject& subject) {
        return std::pair(std::ranges::find(case_dtypes(), subject.dtype), !subject.form->is_basic);
      });
      add_permissions(kernel, subjects);
      for (const Subject& subject : subjects) add_subject(op, subject);
      if (op == kernel.op || op == "Fusion" || op == "Add" || op == "Reduce" || op == "Gather")
        add_stress(op, kernel, subjects);
    }
  }

  // Every form on the main types, and the basic ones on the rest. A kernel that compiles has one
  // main type, since each form and type is a program.
  void add_types(const std::shared_ptr<const Form>& form, size_t position, Candidates& subjects) {
    const RegisteredKernel& kernel = interposer().kernels()[position];
    const bool compiles = kernel.op != form->op;
    int taken = 0;
    for (const DType dtype : case_dtypes()) {
      const bool is_main = taken == 0 || (!compiles && is_common(dtype));
      if (!is_main && !form->is_basic) continue;
      const std::optional<Typed> typed = find_typed(*form, dtype);
      if (!typed || (kernel.op == kLoop && !typed->has_loop_form) ||
          (kernel.dtype() != DType::invalid && kernel.dtype() != typed->first_operand)) {
        continue;
      }
      ++taken;
      const bool gets_large = is_common(dtype) || dtype == kernel.dtype();
      subjects.push_back({gets_large ? form : without_large_sizes(*form), dtype,
                          kernel.op == kGraph ? Route::kPartition : Route::kOp, position, needed_});
    }
  }

  bool uses_tf32(const RegisteredKernel& kernel) const {
    return bench_.device.has("tf32") && (kernel.abi.flags & TENON_KERNEL_USES_TF32) != 0;
  }

  // Repeats the float32 cases with each precision that the kernel may make use of.
  void add_permissions(const RegisteredKernel& kernel, Candidates& subjects) const {
    if (!needed_.empty()) return;
    const Candidates plain = subjects;
    for (const std::string precision : {"tf32", "bfloat16", "float16"}) {
      if (precision == "tf32" && !uses_tf32(kernel)) continue;
      for (Subject subject : plain) {
        if (subject.dtype != float32 || (kernel.op == kLoop && !subject.form->is_basic)) continue;
        subject.permitted = precision;
        subjects.push_back(subject);
      }
    }
  }

  void add_subject(const std::string& op, const Subject& subject) {
    const std::string dtype(name(subject.dtype));
    const std::string name = cat(op, "/", dtype, "/", subject.form->name,
                                 subject.permitted.empty() ? "" : "+", subject.permitted);
    entries_.push_back({{{name, op, dtype, graph_text(*subject.form, subject.dtype)},
                         [&bench = bench_, subject] { return check_results(bench, subject); }},
                        subject.kernel});
  }

  void add_stress(const std::string& op, const RegisteredKernel& kernel, Candidates candidates) {
    const std::optional<size_t> position = candidates[0].kernel;
    const auto add = [&](const char* name, Verdict (*check)(const Bench&, const Candidates&)) {
      entries_.push_back(
          {{{cat(op, "/", name), op},
            [&bench = bench_, check, candidates] { return check(bench, candidates); }},
           position});
    };
    add("concurrency", check_concurrency);
    add("leaks", check_leaks);
    if (bench_.device.has("determinism")) add("determinism", check_determinism);
    if (table_.allocate != nullptr) add("failed_allocations", check_failed_allocations);
    std::erase_if(candidates, [](const Subject& one) {
      return one.dtype != float32 || !one.permitted.empty();
    });
    if (uses_tf32(kernel) && !candidates.empty()) add("tf32", check_tf32_switch);
  }

  // Where kernels have a case in common, its name ends in theirs; or in their positions too.
  void tell_kernels_apart() {
    for (const bool by_position : {false, true}) {
      std::map<std::string, int> uses;
      for (const Entry& entry : entries_) ++uses[entry.one.info.name];
      for (Entry& entry : entries_) {
        std::string& name = entry.one.info.name;
        if (uses[name] == 1) continue;
        name += by_position ? cat("_", *entry.kernel)
                            : "/" + plain_word(interposer().kernels()[*entry.kernel].name);
      }
    }
  }

  const Bench& bench_;
  const TenonDeviceType& table_;
  std::string needed_ = capability("needs_precision");
  Forms op_forms_;
  Forms graph_forms_;
  std::vector<Entry> entries_;
};

}  // namespace

std::vector<Case> plan_cases(const Bench& bench) { return Planner(bench).plan(); }

bool has_cases(const std::string& op) {
  static const std::vector<Form> forms = op_forms(true);
  return op == kLoop || op == kGraph || std::ranges::count(forms, op, &Form::op) > 0;
}

}  // namespace tenon::conformance
