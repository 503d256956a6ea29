// An operation's name, types and edges.
#include <algorithm>

#include "frontends/libtensorflow/graph.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/wire.h"

namespace tenon::capi {
namespace {

// The fields of an OpDef.
constexpr uint32_t kInputs = 2;
constexpr uint32_t kOutputs = 3;

template <typename T>
int copy_out(const std::vector<T>& items, T* array, int capacity) {
  const auto count = static_cast<int>(items.size());
  std::copy_n(items.begin(), std::clamp(capacity, 0, count), array);
  return count;
}

int list_length(const TF_Operation& operation, uint32_t side, std::string_view argument) {
  if (operation.op_def.empty()) {
    unimplemented("the names of the arguments of ", operation.def.op,
                  " are known only in a SavedModel that declares it");
  }
  for (const std::string_view declared : all_bytes(operation.op_def, side)) {
    if (find_bytes(declared, 1) != argument) continue;
    const auto value_of = [&](uint32_t field) {
      const auto found = operation.attributes.find(std::string(find_bytes(declared, field)));
      return found != operation.attributes.end() ? tensorflow::parse_attribute(found->second)
                                                 : tensorflow::Attribute();
    };
    const tensorflow::Attribute number = value_of(5);
    const tensorflow::Attribute types = value_of(6);
    if (const auto* length = std::get_if<int64_t>(&number)) return static_cast<int>(*length);
    if (const auto* list = std::get_if<tensorflow::DTypes>(&types))
      return static_cast<int>(list->size());
    return std::holds_alternative<tensorflow::EmptyList>(types) ? 0 : 1;
  }
  invalid(operation.def.op, " has no ", side == kInputs ? "input '" : "output '", argument, "'");
}

}  // namespace
}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

const char* TF_OperationName(TF_Operation* operation) { return operation->def.name.c_str(); }
const char* TF_OperationOpType(TF_Operation* operation) { return operation->def.op.c_str(); }
const char* TF_OperationDevice(TF_Operation* operation) { return operation->def.device.c_str(); }

void TF_OperationToNodeDef(TF_Operation* operation, TF_Buffer* node_def, TF_Status* status) {
  guarded(status, [&] { fill(node_def, serialise(required(operation, "the operation"))); });
}

int TF_OperationNumOutputs(TF_Operation* operation) {
  return static_cast<int>(operation->output_types.size());
}
int TF_OperationNumInputs(TF_Operation* operation) {
  return static_cast<int>(operation->inputs.size());
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  const bool exists = output.oper != nullptr && output.index >= 0 &&
                      output.index < TF_OperationNumOutputs(output.oper);
  return static_cast<TF_DataType>(exists ? output.oper->output_types[output.index]
                                         : DType::invalid);
}

TF_Output TF_OperationInput(TF_Input input) {
  const bool exists =
      input.oper != nullptr && input.index >= 0 && input.index < TF_OperationNumInputs(input.oper);
  return exists ? input.oper->inputs[input.index] : TF_Output{nullptr, -1};
}

TF_DataType TF_OperationInputType(TF_Input input) {
  const auto dtype = static_cast<DType>(TF_OperationOutputType(TF_OperationInput(input)));
  // An op that takes a reference, such as Assign, takes it first and gives it back.
  const bool keeps_reference =
      input.index == 0 && is_ref(static_cast<DType>(TF_OperationOutputType({input.oper, 0})));
  return static_cast<TF_DataType>(keeps_reference ? dtype : base_dtype(dtype));
}

int TF_OperationOutputListLength(TF_Operation* operation, const char* argument, TF_Status* status) {
  return guarded(
      status, [&] { return list_length(required(operation, "the operation"), kOutputs, argument); },
      -1);
}

int TF_OperationInputListLength(TF_Operation* operation, const char* argument, TF_Status* status) {
  return guarded(
      status, [&] { return list_length(required(operation, "the operation"), kInputs, argument); },
      -1);
}

void TF_OperationAllInputs(TF_Operation* operation, TF_Output* inputs, int capacity) {
  copy_out(operation->inputs, inputs, capacity);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int capacity) {
  int count = 0;
  for (const TF_Input& consumer : output.oper->consumers) {
    if (TF_OperationInput(consumer).index != output.index) continue;
    if (count < capacity) consumers[count] = consumer;
    ++count;
  }
  return count;
}

int TF_OperationNumControlInputs(TF_Operation* operation) {
  return static_cast<int>(operation->control_inputs.size());
}

int TF_OperationGetControlInputs(TF_Operation* operation, TF_Operation** inputs, int capacity) {
  return copy_out(operation->control_inputs, inputs, capacity);
}

int TF_OperationNumControlOutputs(TF_Operation* operation) {
  return static_cast<int>(operation->control_outputs.size());
}

int TF_OperationGetControlOutputs(TF_Operation* operation, TF_Operation** outputs, int capacity) {
  return copy_out(operation->control_outputs, outputs, capacity);
}
