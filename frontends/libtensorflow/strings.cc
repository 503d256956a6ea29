// Clients that were compiled with TensorFlow's headers read, grow and free these strings with
// inline code, so the layout and the allocator are fixed.
#include <algorithm>
#include <cstdlib>

#include "tensorflow/c/tf_tstring.h"

static_assert(sizeof(TF_TString) == 24);

namespace {

constexpr size_t kSmallCapacity = sizeof(TF_TString) - 2;

// What a view's `owner_ref` points to.
struct Owner {
  void (*retain)(Owner* self);
  bool (*release)(Owner* self);
};

size_t tagged(size_t size, TF_TString_Type type) { return size * 4 + type; }

}  // namespace

void TF_StringInit(TF_TString* string) { *string = {}; }

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(string->u.smll.size & TF_TSTR_TYPE_MASK);
}

size_t TF_StringGetSize(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.size / 4;
  return (type == TF_TSTR_OFFSET ? string->u.offset.size : string->u.large.size) / 4;
}

size_t TF_StringGetCapacity(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_SMALL) return kSmallCapacity;
  return type == TF_TSTR_LARGE ? string->u.large.cap : 0;
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.str;
  if (type == TF_TSTR_OFFSET)
    return reinterpret_cast<const char*>(string) + string->u.offset.offset;
  return type == TF_TSTR_LARGE ? string->u.large.ptr : string->u.view.ptr;
}

void TF_StringDealloc(TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_LARGE) std::free(string->u.large.ptr);
  if (type == TF_TSTR_VIEW && string->u.view.owner_ref != nullptr) {
    auto* owner = static_cast<Owner*>(string->u.view.owner_ref);
    owner->release(owner);
  }
  TF_StringInit(string);
}

void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringDealloc(string);
  string->u.view = {tagged(size, TF_TSTR_VIEW), bytes, nullptr};
}

void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  // Made apart, since the bytes may be the string's own.
  TF_TString copy = {};
  const size_t capacity = size | 15;  // which the terminator makes a multiple of 16
  if (size <= kSmallCapacity) {
    copy.u.smll.size = static_cast<uint8_t>(tagged(size, TF_TSTR_SMALL));
    std::copy_n(bytes, size, copy.u.smll.str);
  } else if (auto* block = static_cast<char*>(std::malloc(capacity + 1))) {
    *std::copy_n(bytes, size, block) = '\0';
    copy.u.large = {tagged(size, TF_TSTR_LARGE), capacity, block};
  }
  TF_StringDealloc(string);
  *string = copy;
}
