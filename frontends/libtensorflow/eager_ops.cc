// Each op is a model of one node, which its context keeps for inputs of the same types and ranks.
#include <bit>

#include "core/devices/device_name.h"
#include "core/runtime/lru_cache.h"
#include "frontends/libtensorflow/devices.h"
#include "frontends/libtensorflow/eager_handles.h"
#include "frontends/libtensorflow/op_outputs.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/libtensorflow/tensor.h"
#include "frontends/tensorflow/rules.h"
#include "frontends/tensorflow/session.h"

struct TFE_ContextOptions {
  tenon::ModelOptions model;
};

struct TFE_Context {
  tenon::ModelOptions options;
  tenon::LruCache<std::string, const tenon::Model> models;
};

struct TFE_Op {
  TFE_Context* context;
  tenon::tensorflow::NodeDef node;
  std::vector<tenon::Tensor> inputs;
  TF_Status failure;  // of the first setter that had no status to report it
};

namespace tenon::capi {
namespace {

using tensorflow::PartialShape;

// What the cache charges for a model, besides its key.
constexpr size_t kBytesPerModel = size_t{256} << 10;

// Spells values so that different ones never read the same.
struct Key {
  void operator()(int64_t value) { text += cat(value, ","); }
  void operator()(bool value) { (*this)(int64_t{value}); }
  void operator()(double value) { (*this)(std::bit_cast<int64_t>(value)); }
  void operator()(DType value) { (*this)(int64_t{as_datatype_enum(value)}); }
  void operator()(std::string_view value) { text += cat(value.size(), ":", value); }
  void operator()(const PartialShape& shape) {
    (*this)(shape.dims.has_value());
    if (shape.dims) (*this)(*shape.dims);
  }
  void operator()(const tensorflow::TensorProto& proto) {
    const Tensor& tensor = proto.get();
    (*this)(tensor.dtype());
    (*this)(tensor.shape());
    if (tensor.dtype() == DType::string) return (*this)(tensor.strings());
    (*this)(std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size()));
  }
  void operator()(const tensorflow::FunctionName& function) { (*this)(function.name); }
  void operator()(tensorflow::EmptyList /*list*/) {}
  void operator()(std::monostate /*nothing*/) {}
  template <typename T>
  void operator()(const std::vector<T>& values) {
    (*this)(std::ssize(values));
    for (const T& value : values) (*this)(value);
  }

  std::string text;
};

std::string key_of(const TFE_Op& op) {
  Key key;
  key(op.node.op);
  key(op.node.device);
  key(std::ssize(op.inputs));
  for (const Tensor& input : op.inputs) {
    key(input.dtype());
    key(int64_t{input.rank()});
  }
  for (const auto& [name, value] : op.node.attributes) {
    key(name);
    key(static_cast<int64_t>(value.index()));
    std::visit(key, value);
  }
  return std::move(key.text);
}

std::shared_ptr<const Model> model_for(const TFE_Op& op) {
  const std::string key = key_of(op);
  if (std::shared_ptr<const Model> known = op.context->models.find(key)) return known;
  for (const DType dtype : output_types(op.node).value_or(tensorflow::DTypes())) {
    if (dtype == DType::resource || dtype == DType::variant)
      unimplemented(op.node.op, " gives a ", name(dtype), ", which exists only inside a graph");
  }
  ModelOptions options = op.context->options;
  if (!op.node.device.empty()) options.device = op.node.device;
  Model model = unwrap(Model::create(tensorflow::op_source(op.node, op.inputs), options));
  return op.context->models.insert(key, std::make_shared<Model>(std::move(model)),
                                   kBytesPerModel + 3 * key.size());
}

// `make` gives the value. Without a status, a failure waits for TFE_Execute.
template <typename Make>
void set_attribute(TFE_Op* op, const char* name, const Make& make, TF_Status* status = nullptr) {
  if (status == nullptr && op != nullptr && op->failure.code == TF_OK) status = &op->failure;
  guarded(status, [&] { required(op, "the op").node.attributes.insert_or_assign(name, make()); });
}

// `item` gives the element at an index.
template <typename Item>
void set_list(TFE_Op* op, const char* name, int count, const Item& item,
              TF_Status* status = nullptr) {
  const auto make = [&]() -> tensorflow::Attribute {
    if (count < 0) invalid("the attribute '", name, "' cannot have ", count, " elements");
    if (count == 0) return tensorflow::EmptyList();
    std::vector<decltype(item(0))> items;
    items.reserve(count);
    for (int i = 0; i < count; ++i) items.push_back(item(i));
    return items;
  };
  set_attribute(op, name, make, status);
}

PartialShape to_partial_shape(const int64_t* dims, int rank) {
  if (rank < 0) return {};
  const std::span sizes = array_of(dims, rank);
  return {Ints(sizes.begin(), sizes.end())};
}

}  // namespace
}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

TFE_ContextOptions* TFE_NewContextOptions() {
  return guarded(nullptr, [] { return new TFE_ContextOptions; });
}

void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* /*options*/, unsigned char /*on*/) {}
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* /*options*/,
                                                TFE_ContextDevicePlacementPolicy /*policy*/) {}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config, size_t length,
                                 TF_Status* status) {
  guarded(status,
          [&] { required(options, "the options object").model = read_config(config, length); });
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return guarded(status, [&] {
    return new TFE_Context{required(options, "the options object").model,
                           decltype(TFE_Context::models)()};
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }
void TFE_ContextClearCaches(TFE_Context* context) { context->models.clear(); }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return guarded(status, [&] { return list_devices(required(context, "the context").options); });
}

TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status) {
  return guarded(status, [&] {
    const tensorflow::NodeDef node{.op = &required(name, "the name")};
    if (!tensorflow::all_rules().contains(node.op)) {
      if (output_types(node)) unimplemented("the op '", name, "' is not supported");
      fail(StatusCode::kNotFound, "there is no op '", name, "'");
    }
    return new TFE_Op{&required(context, "the context"), node};
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return required(op, "the op").node.op.c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return required(op, "the op").context; });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  guarded(status, [&] {
    const std::string name = device != nullptr ? device : "";
    parse_device_name(name);
    required(op, "the op").node.device = name;
  });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return guarded(status, [&] { return required(op, "the op").node.device.c_str(); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  guarded(status,
          [&] { required(op, "the op").inputs.push_back(required(input, "the input").tensor); });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  guarded(status, [&] {
    required(op, "the op").node.attributes.emplace("N", int64_t{count});
    for (TFE_TensorHandle* input : array_of(inputs, count))
      op->inputs.push_back(required(input, "an input").tensor);
  });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  set_attribute(op, name, [&] { return value; });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  set_attribute(op, name, [&] { return double{value}; });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  set_attribute(op, name, [&] { return value != 0; });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  set_attribute(op, name, [&] { return tensorflow::to_dtype(value); });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  set_attribute(op, name, [&] { return std::string(static_cast<const char*>(value), length); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int rank,
                        TF_Status* status) {
  set_attribute(
      op, name, [&] { return to_partial_shape(dims, rank); }, status);
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  set_attribute(
      op, name, [&] { return tensorflow::TensorProto(unwrap(to_core(value).copy())); }, status);
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  set_list(op, name, count, [&](int i) { return values[i]; });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  set_list(op, name, count, [&](int i) { return double{values[i]}; });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  set_list(op, name, count, [&](int i) { return values[i] != 0; });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  set_list(op, name, count, [&](int i) { return tensorflow::to_dtype(values[i]); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count) {
  set_list(op, name, count,
           [&](int i) { return std::string(static_cast<const char*>(values[i]), lengths[i]); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* ranks,
                            int count, TF_Status* status) {
  set_list(
      op, name, count, [&](int i) { return to_partial_shape(dims[i], ranks[i]); }, status);
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status) {
  guarded(status, [&] {
    const TF_Status& failure = required(op, "the op").failure;
    if (failure.code != TF_OK) fail(static_cast<StatusCode>(failure.code), failure.message);
    const std::shared_ptr<const Model> model = model_for(*op);
    std::vector<std::unique_ptr<TFE_TensorHandle>> handles;
    for (Tensor& output : unwrap(model->run_in_order(op->inputs, {}, Model::Outputs::kOnDevice)))
      handles.push_back(std::make_unique<TFE_TensorHandle>(std::move(output), model->device()));
    if (handles.size() > array_of(results, required(count, "the count")).size())
      invalid(op->node.op, " has ", handles.size(), " results, but there is room for ", *count);
    *count = static_cast<int>(handles.size());
    for (auto& handle : handles) *results++ = handle.release();
    op->inputs.clear();
  });
}
