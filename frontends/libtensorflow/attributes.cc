// Reading an operation's attributes.
#include <algorithm>

#include "frontends/libtensorflow/graph.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/libtensorflow/tensor.h"
#include "frontends/wire.h"

namespace tenon::capi {
namespace {

using tensorflow::PartialShape;

// The fields of an AttrValue. Those of its list are the same, but for a function's.
enum Field : uint32_t {
  kList = 1,
  kString,
  kInt,
  kFloat,
  kBool,
  kType,
  kShape,
  kTensor,
  kPlaceholder,
  kFunction
};

// An attribute of an operation.
class Attribute {
 public:
  // TensorFlow's calls differ in their code for one that is missing.
  Attribute(const TF_Operation* operation, const char* name,
            StatusCode if_missing = StatusCode::kInvalidArgument)
      : operation_(required(operation, "the operation")), name_(name) {
    const auto found = operation_.attributes.find(name);
    if (found == operation_.attributes.end())
      fail(if_missing, describe(operation_.def), " has no attribute '", name, "'");
    bytes_ = found->second;
  }

  std::string_view bytes() const { return bytes_; }

  template <typename T>
  T as() const {
    tensorflow::Attribute value = tensorflow::parse_attribute(bytes_);
    if (T* typed = std::get_if<T>(&value)) return std::move(*typed);
    refuse();
  }

  // No more than `capacity` of them.
  template <typename T>
  std::vector<T> list(int capacity = INT32_MAX) const {
    if (is_empty_list()) return {};
    auto items = as<std::vector<T>>();
    items.resize(std::min<size_t>(items.size(), std::max(capacity, 0)));
    return items;
  }

  std::string_view message(Field field) const {
    if (first_field(bytes_) != field) refuse();
    return find_bytes(bytes_, field);
  }

  std::vector<std::string_view> messages(Field field, int capacity = INT32_MAX) const {
    if (!is_empty_list() && first_field(message(kList)) != field) refuse();
    std::vector<std::string_view> items = all_bytes(message(kList), field);
    items.resize(std::min<size_t>(items.size(), std::max(capacity, 0)));
    return items;
  }

  TF_AttrMetadata metadata() const {
    const auto rank = [](const PartialShape& shape) {
      return shape.dims ? std::ssize(*shape.dims) : -1;
    };
    const uint32_t field = first_field(bytes_);
    if (field < kList || field > kFunction) invalid("the attribute '", name_, "' has no value");
    if (field != kList) {
      TF_AttrMetadata single = {0, -1, static_cast<TF_AttrType>(field - kString), -1};
      if (field == kString) single.total_size = std::ssize(message(kString));
      if (field == kShape) single.total_size = rank(as<PartialShape>());
      return single;
    }
    const uint32_t kind = is_empty_list() ? declared_kind() : first_field(message(kList));
    const auto of = [&](size_t count, int64_t total = -1) {
      const TF_AttrType type =
          kind > kTensor ? TF_ATTR_FUNC : static_cast<TF_AttrType>(kind - kString);
      return TF_AttrMetadata{1, static_cast<int64_t>(count), type, total};
    };
    int64_t total = 0;
    switch (kind) {
      case kString:
        for (const std::string_view text : messages(kString)) total += std::ssize(text);
        return of(messages(kString).size(), total);
      case kShape:
        for (const PartialShape& shape : list<PartialShape>())
          total += std::max<int64_t>(rank(shape), 0);
        return of(messages(kShape).size(), total);
      case kInt:
        return of(list<int64_t>().size());
      case kFloat:
        return of(list<double>().size());
      case kBool:
        return of(list<bool>().size());
      case kType:
        return of(list<DType>().size());
      default:
        return of(all_bytes(message(kList), kind).size());
    }
  }

 private:
  static uint32_t first_field(std::string_view bytes) {
    Message in(bytes);
    return in.next() ? in.field() : 0;
  }

  bool is_empty_list() const { return first_field(bytes_) == kList && message(kList).empty(); }

  // Only the op's definition knows what an empty list is a list of.
  uint32_t declared_kind() const {
    constexpr std::string_view kLists[] = {"list(string)", "list(int)",  "list(float)",
                                           "list(bool)",   "list(type)", "list(shape)",
                                           "list(tensor)", "list(func)"};
    for (const std::string_view declared : all_bytes(operation_.op_def, 4)) {
      const auto* found = std::ranges::find(kLists, find_bytes(declared, 2));
      if (find_bytes(declared, 1) == name_ && found != std::end(kLists))
        return kString + (found - kLists);
    }
    return kInt;
  }

  [[noreturn]] void refuse() const {
    invalid(describe(operation_.def), ": the attribute '", name_, "' is of another type");
  }

  const TF_Operation& operation_;
  const char* name_;
  std::string_view bytes_;
};

template <typename T, typename Out>
void get_one(TF_Operation* operation, const char* name, Out* value, TF_Status* status) {
  guarded(status, [&] {
    *value = static_cast<Out>(Attribute(operation, name, StatusCode::kNotFound).as<T>());
  });
}

template <typename T, typename Out>
void get_list(TF_Operation* operation, const char* name, Out* values, int capacity,
              TF_Status* status) {
  guarded(status, [&] {
    for (const T item : Attribute(operation, name).list<T>(capacity))
      *values++ = static_cast<Out>(item);
  });
}

const std::string* name_at(const TF_Operation& operation, int index) {
  if (index < 0 || index >= std::ssize(operation.attributes)) return nullptr;
  return &std::next(operation.attributes.begin(), index)->first;
}

}  // namespace
}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

int TF_OperationGetNumAttrs(TF_Operation* operation) {
  return static_cast<int>(operation->attributes.size());
}

int TF_OperationGetAttrNameLength(TF_Operation* operation, int index) {
  const std::string* name = name_at(*operation, index);
  return name != nullptr ? static_cast<int>(name->size()) : -1;
}

void TF_OperationGetAttrName(TF_Operation* operation, int index, char* name, TF_Status* status) {
  guarded(status, [&] {
    const std::string* found = name_at(required(operation, "the operation"), index);
    if (found == nullptr)
      fail(StatusCode::kOutOfRange, describe(operation->def), " has no attribute ", index);
    std::ranges::copy(*found, name);
  });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* operation, const char* name,
                                            TF_Status* status) {
  return guarded(status, [&] { return Attribute(operation, name).metadata(); });
}

void TF_OperationGetAttrValueProto(TF_Operation* operation, const char* name, TF_Buffer* value,
                                   TF_Status* status) {
  guarded(status, [&] { fill(value, Attribute(operation, name).bytes()); });
}

void TF_OperationGetAttrInt(TF_Operation* operation, const char* name, int64_t* value,
                            TF_Status* status) {
  get_one<int64_t>(operation, name, value, status);
}

void TF_OperationGetAttrFloat(TF_Operation* operation, const char* name, float* value,
                              TF_Status* status) {
  get_one<double>(operation, name, value, status);
}

void TF_OperationGetAttrBool(TF_Operation* operation, const char* name, unsigned char* value,
                             TF_Status* status) {
  get_one<bool>(operation, name, value, status);
}

void TF_OperationGetAttrType(TF_Operation* operation, const char* name, TF_DataType* value,
                             TF_Status* status) {
  get_one<DType>(operation, name, value, status);
}

void TF_OperationGetAttrString(TF_Operation* operation, const char* name, void* value,
                               size_t capacity, TF_Status* status) {
  guarded(status, [&] {
    Attribute(operation, name).message(kString).copy(static_cast<char*>(value), capacity);
  });
}

void TF_OperationGetAttrShape(TF_Operation* operation, const char* name, int64_t* dims,
                              int capacity, TF_Status* status) {
  guarded(status, [&] {
    const Ints sizes =
        Attribute(operation, name, StatusCode::kNotFound).as<PartialShape>().dims.value_or(Ints());
    std::copy_n(sizes.begin(), std::clamp<int64_t>(capacity, 0, std::ssize(sizes)), dims);
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* operation, const char* name,
                                         TF_Buffer* value, TF_Status* status) {
  guarded(status, [&] { fill(value, Attribute(operation, name).message(kShape)); });
}

void TF_OperationGetAttrTensor(TF_Operation* operation, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  *value = guarded(status, [&] {
    const Attribute attribute(operation, name, StatusCode::kNotFound);
    return from_core(tensorflow::parse_tensor(attribute.message(kTensor))).release();
  });
}

void TF_OperationGetAttrIntList(TF_Operation* operation, const char* name, int64_t* values,
                                int capacity, TF_Status* status) {
  get_list<int64_t>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrFloatList(TF_Operation* operation, const char* name, float* values,
                                  int capacity, TF_Status* status) {
  get_list<double>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrBoolList(TF_Operation* operation, const char* name, unsigned char* values,
                                 int capacity, TF_Status* status) {
  get_list<bool>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrTypeList(TF_Operation* operation, const char* name, TF_DataType* values,
                                 int capacity, TF_Status* status) {
  get_list<DType>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrStringList(TF_Operation* operation, const char* name, void** values,
                                   size_t* lengths, int capacity, void* storage,
                                   size_t storage_size, TF_Status* status) {
  guarded(status, [&] {
    std::span room(static_cast<char*>(storage), storage_size);
    for (const std::string_view text : Attribute(operation, name).messages(kString, capacity)) {
      if (text.size() > room.size()) invalid("the storage is too small for '", name, "'");
      *values++ = room.data();
      *lengths++ = text.copy(room.data(), text.size());
      room = room.subspan(text.size());
    }
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* operation, const char* name, int64_t** dims,
                                  int* ranks, int capacity, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  guarded(status, [&] {
    std::span room = array_of(storage, std::max(storage_size, 0));
    const Attribute attribute(operation, name, StatusCode::kNotFound);
    for (const PartialShape& shape : attribute.list<PartialShape>(capacity)) {
      const Ints sizes = shape.dims.value_or(Ints());
      if (sizes.size() > room.size()) invalid("the storage is too small for '", name, "'");
      *dims++ = room.data();
      *ranks++ = shape.dims ? static_cast<int>(sizes.size()) : -1;
      std::ranges::copy(sizes, room.begin());
      room = room.subspan(sizes.size());
    }
  });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* operation, const char* name,
                                             TF_Buffer** values, int capacity, TF_Status* status) {
  guarded(status, [&] {
    std::vector<std::unique_ptr<TF_Buffer, decltype(&TF_DeleteBuffer)>> buffers;
    for (const std::string_view shape : Attribute(operation, name).messages(kShape, capacity))
      fill(buffers.emplace_back(TF_NewBuffer(), TF_DeleteBuffer).get(), shape);
    for (auto& buffer : buffers) *values++ = buffer.release();
  });
}

void TF_OperationGetAttrTensorList(TF_Operation* operation, const char* name, TF_Tensor** values,
                                   int capacity, TF_Status* status) {
  guarded(status, [&] {
    std::vector<OwnedTensor> tensors;
    const Attribute attribute(operation, name, StatusCode::kNotFound);
    for (const std::string_view tensor : attribute.messages(kTensor, capacity))
      tensors.push_back(from_core(tensorflow::parse_tensor(tensor)));
    for (OwnedTensor& tensor : tensors) *values++ = tensor.release();
  });
}
