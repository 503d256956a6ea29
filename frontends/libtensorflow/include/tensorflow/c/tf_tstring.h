// The elements of string tensors. Clients test for the name of this guard.
#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,   // up to 22 bytes, in place
  TF_TSTR_LARGE = 1,   // owns a block from malloc
  TF_TSTR_OFFSET = 2,  // its bytes lie at a distance from itself
  TF_TSTR_VIEW = 3,    // points to bytes of another's
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

// 24 bytes, and empty if they are all 0. Each `size` is four times the length, plus the type.
typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[23];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char* ptr;
    } large;
    struct {
      uint32_t size;
      uint32_t offset;
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
      void* owner_ref;  // null, or what counts the references to the bytes
    } view;
  } u;
} TF_TString;

// The others need a string that has been through this. One that runs out of memory leaves it empty.
void TF_StringInit(TF_TString* string);
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
// The bytes must outlive the string.
void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
void TF_StringDealloc(TF_TString* string);
const char* TF_StringGetDataPointer(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
size_t TF_StringGetCapacity(const TF_TString* string);
TF_TString_Type TF_StringGetType(const TF_TString* string);

// The same under their other names.
static inline void TF_TString_Init(TF_TString* string) { TF_StringInit(string); }
static inline void TF_TString_Copy(TF_TString* string, const char* bytes, size_t size) {
  TF_StringCopy(string, bytes, size);
}
static inline void TF_TString_AssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringAssignView(string, bytes, size);
}
static inline void TF_TString_Dealloc(TF_TString* string) { TF_StringDealloc(string); }
static inline const char* TF_TString_GetDataPointer(const TF_TString* string) {
  return TF_StringGetDataPointer(string);
}
static inline size_t TF_TString_GetSize(const TF_TString* string) {
  return TF_StringGetSize(string);
}
static inline size_t TF_TString_GetCapacity(const TF_TString* string) {
  return TF_StringGetCapacity(string);
}
static inline TF_TString_Type TF_TString_GetType(const TF_TString* string) {
  return TF_StringGetType(string);
}

#ifdef __cplusplus
}
#endif

#endif
