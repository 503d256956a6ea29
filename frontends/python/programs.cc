// Models and traced functions. _model.py and _function.py give them their public faces.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/eager/trace_cache.h"
#include "core/runtime/inputs.h"
#include "frontends/python/conversion.h"
#include "tenon/load.h"
#include "tenon/sequence.h"

namespace tenon::python {
namespace {

using Dict = nb::typed<nb::dict, nb::str, nb::any>;

constexpr auto kEventPollInterval = std::chrono::milliseconds(10);

Tensor to_input(nb::handle value, const TensorSpec& spec) {
  if (spec.is_optional && value.is_none()) return {};
  if (!spec.is_sequence) return to_argument(value, spec.dtype);
  if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value))
    throw nb::type_error(cat("input '", spec.name, "' is a sequence; give a list").c_str());
  std::vector<Tensor> elements;
  for (const nb::handle element : value) elements.push_back(to_argument(element, spec.dtype));
  return unwrap(make_sequence(elements));
}

nb::object from_output(const Tensor& tensor, bool on_device) {
  if (!tensor) return nb::none();
  if (!is_sequence(tensor)) return on_device ? nb::cast(tensor) : to_numpy(tensor);
  nb::list elements;
  for (const Tensor& element : unwrap(sequence_elements(tensor)))
    elements.append(from_output(element, on_device));
  return elements;
}

// One for each input of the model, and empty where the caller gave none.
std::vector<Tensor> to_inputs(const Model& model, const Dict& inputs) {
  std::vector<Tensor> tensors(model.inputs().size());
  size_t next = 0;
  for (const auto& [key, value] : inputs) {
    const nb::str text(key);
    const char* const name = text.c_str();
    // They mostly come in order, and a model with its weights fed has hundreds.
    const bool in_order = next < tensors.size() && model.inputs()[next].name == name;
    const size_t position = in_order ? next : input_position(model.signature(), name);
    tensors[position] = to_input(value, model.inputs()[position]);
    next = position + 1;
  }
  return tensors;
}

// Asks `event.is_set()` at once and then now and again, since that takes the GIL.
std::function<bool()> event_poll(const Anything& event) {
  if (event.is_none()) return nullptr;
  return [is_set = share(event.attr("is_set")), due = std::chrono::steady_clock::now()]() mutable {
    if (std::chrono::steady_clock::now() < due) return false;
    const HoldGil gil;
    due = std::chrono::steady_clock::now() + kEventPollInterval;
    return static_cast<bool>(nb::bool_(call(shared_object(is_set))));
  };
}

Anything run_model(const Model& model, const Dict& inputs, const Dict& outputs, bool on_device,
                   std::optional<double> timeout, const Anything& cancel) {
  std::optional<DeadlineScope> deadline;
  if (timeout) deadline.emplace(std::chrono::duration<double>(*timeout));
  const CancellationScope cancellable(event_poll(cancel));
  const std::vector<Tensor> tensors = to_inputs(model, inputs);
  NamedTensors named;
  for (const auto& [name, value] : outputs) named[nb::str(name).c_str()] = to_target(value);
  const std::vector<Tensor> targets = targets_in_order(model.signature(), named);
  const auto where = on_device ? Model::Outputs::kOnDevice : Model::Outputs::kOnHost;
  const auto results =
      unwrap(without_gil([&] { return model.run_in_order(tensors, targets, where); }));
  nb::dict arrays;
  for (size_t i = 0; i < results.size(); ++i) {
    const nb::str name(model.outputs()[i].name.c_str());
    const bool is_target = !on_device && outputs.contains(name);
    arrays[name] = is_target ? nb::object(outputs[name]) : from_output(results[i], on_device);
  }
  return arrays;
}

std::vector<StepInfo> profile_model(const Model& model, const Dict& inputs) {
  NamedTensors named;
  const std::vector<Tensor> tensors = to_inputs(model, inputs);
  for (size_t i = 0; i < tensors.size(); ++i) named[model.inputs()[i].name] = tensors[i];
  return unwrap(without_gil([&] { return model.profile(named); }));
}

// `body` takes a list of symbolic tensors, and gives a list of results and a note.
std::pair<std::vector<Tensor>, Anything> call_traced(TraceCache& traces, const Anything& arguments,
                                                     const Anything& body,
                                                     std::vector<StepInfo>* steps) {
  std::vector<Tensor> tensors;
  for (const nb::handle argument : arguments) tensors.push_back(to_argument(argument));
  const auto trace = [&body](std::span<const Tensor> symbols) {
    const HoldGil gil;
    const nb::object returned = call(body, std::vector(symbols.begin(), symbols.end()));
    return TraceCache::Results{nb::cast<std::vector<Tensor>>(returned[0]), share(returned[1])};
  };
  TraceCache::Results results = without_gil([&] { return traces.call(tensors, trace, steps); });
  return {std::move(results.tensors), shared_object(results.note)};
}

void bind_descriptions(nb::module_& module) {
  nb::class_<StepInfo>(module, "StepInfo", "One step of a run.")
      .def_ro("op", &StepInfo::op)
      .def_ro("fused_ops", &StepInfo::fused_ops)
      .def_ro("sources", &StepInfo::sources)
      .def_ro("result", &StepInfo::result)
      .def_ro("reads", &StepInfo::reads)
      .def_ro("device", &StepInfo::device)
      .def_ro("kernel", &StepInfo::kernel)
      .def_ro("precision", &StepInfo::precision)
      .def_ro("refusal", &StepInfo::refusal)
      .def_ro("algorithm", &StepInfo::algorithm)
      .def_ro("depth", &StepInfo::depth)
      .def_ro("subgraph", &StepInfo::subgraph)
      .def_ro("runs", &StepInfo::runs)
      .def_ro("milliseconds", &StepInfo::milliseconds)
      .def_ro("flops", &StepInfo::flops)
      .def_ro("bytes", &StepInfo::bytes)
      .def("__repr__", [](const StepInfo& step) {
        return cat("<", step.op, " on ", step.device, " in ", step.precision, ": ", step.result,
                   ">");
      });
  nb::class_<TensorSpec>(module, "TensorSpec", "An input or output of a model.")
      .def_ro("name", &TensorSpec::name)
      .def_ro("has_default", &TensorSpec::has_default)
      .def_ro("is_sequence", &TensorSpec::is_sequence)
      .def_ro("is_optional", &TensorSpec::is_optional)
      .def_prop_ro("dtype", [](const TensorSpec& spec) { return from_dtype(spec.dtype); })
      .def_prop_ro(
          "shape",
          [](const TensorSpec& spec)
              -> Hinted<nb::detail::const_name("tuple[int | str | None, ...] | None")> {
            if (!spec.shape) return nb::object(nb::none());
            nb::list dims;
            for (const Extent& extent : *spec.shape) {
              dims.append(extent.size >= 0
                              ? nb::cast(extent.size)
                              : (extent.name.empty() ? nb::none() : nb::cast(extent.name)));
            }
            return nb::object(nb::tuple(dims));
          },
          "Sizes, or names for those that are open; None if even the rank is.")
      .def("__repr__", [](const TensorSpec& spec) {
        return cat("<", spec.name, ": ", type_string(spec), ">");
      });
}

void bind_model(nb::module_& module) {
  nb::class_<ModelOptions>(module, "ModelOptions")
      .def(nb::init())
      .def_rw("device", &ModelOptions::device)
      .def_rw("fallback", &ModelOptions::fallback)
      .def_rw("threads", &ModelOptions::threads)
      .def_rw("optimize", &ModelOptions::optimize)
      .def_rw("const_inputs", &ModelOptions::const_inputs)
      .def_rw("shapes", &ModelOptions::shapes)
      .def_rw("dims", &ModelOptions::dims)
      .def_rw("jit_compile", &ModelOptions::jit_compile)
      .def("set_precision", [](ModelOptions& options,
                               const Anything& dtype) { options.precision = to_dtype(dtype); })
      .def_rw("grow_caches", &ModelOptions::grow_caches)
      .def_rw("spin", &ModelOptions::spin)
      .def_rw("memory_limit", &ModelOptions::memory_limit)
      .def_rw("tf32", &ModelOptions::tf32)
      .def_rw("verify_constants", &ModelOptions::verify_constants);
  nb::class_<ModelPart>(module, "ModelPart")
      .def(nb::init())
      .def_rw("signature", &ModelPart::signature)
      .def_rw("tags", &ModelPart::tags)
      .def_rw("feeds", &ModelPart::feeds)
      .def_rw("fetches", &ModelPart::fetches);
  nb::class_<Model>(module, "Model")
      .def_prop_ro("inputs", &Model::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Model::outputs, nb::rv_policy::copy)
      .def_prop_ro("metadata", &Model::metadata)
      .def_prop_ro("device", &Model::device)
      .def("run", run_model, nb::arg("inputs"), nb::arg("outputs"), nb::arg("on_device"),
           nb::arg("timeout").none(), nb::arg("cancel").none())
      .def("profile", profile_model)
      .def("explain", [](const Model& model) { return unwrap(model.explain()); })
      .def("release_memory",
           [](const Model& model) { without_gil([&] { model.release_memory(); }); });
  module.def("load_file",
             [](const nb::bytes& path, const ModelOptions& options, const ModelPart& part) {
               const std::string name(path.c_str(), path.size());
               return unwrap(without_gil([&] { return load(name, options, part); }));
             });
  module.def("load_bytes", [](const nb::bytes& bytes, const ModelOptions& options,
                              const nb::bytes& folder, const ModelPart& part) {
    const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.size());
    const std::string name(folder.c_str(), folder.size());
    return unwrap(without_gil([&] { return load(contents, options, name, part); }));
  });
}

}  // namespace

void bind_programs(nb::module_& module) {
  nb::enum_<Fallback>(module, "Fallback")
      .value("warn", Fallback::kWarn)
      .value("error", Fallback::kError)
      .value("allow", Fallback::kAllow);
  bind_descriptions(module);
  bind_model(module);
  nb::class_<TraceCache>(module, "TraceCache")
      .def(
          "__init__",
          [](TraceCache* self, const Anything& jit_compile) {
            new (self) TraceCache(
                jit_compile.is_none() ? std::nullopt : std::optional(nb::cast<bool>(jit_compile)));
          },
          nb::arg("jit_compile").none())
      .def_prop_ro("tracing_count", &TraceCache::tracing_count)
      .def("call",
           [](TraceCache& traces, const Anything& arguments, const Anything& body) {
             return call_traced(traces, arguments, body, nullptr);
           })
      .def("profile", [](TraceCache& traces, const Anything& arguments, const Anything& body) {
        std::vector<StepInfo> steps;
        call_traced(traces, arguments, body, &steps);
        return steps;
      });
}

}  // namespace tenon::python
