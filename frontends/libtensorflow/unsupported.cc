// What bindings link and inference does not need. docs/libtensorflow.md lists these.
#include "frontends/libtensorflow/status.h"
#include "tensorflow/c/c_api_experimental.h"

struct TF_OperationDescription {};

namespace {

void refuse(const char* function, TF_Status* status) {
  tenon::capi::guarded(status, [&] {
    tenon::unimplemented(
        function, " is not supported: Tenon's libtensorflow runs models that have been exported");
  });
}

}  // namespace

// ---- Building graphs

// Bindings take null for a broken library, and learn the truth from TF_FinishOperation.
TF_OperationDescription* TF_NewOperation(TF_Graph*, const char*, const char*) {
  static TF_OperationDescription nothing;
  return &nothing;
}
TF_Operation* TF_FinishOperation(TF_OperationDescription*, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
void TF_SetDevice(TF_OperationDescription*, const char*) {}
void TF_AddInput(TF_OperationDescription*, TF_Output) {}
void TF_AddInputList(TF_OperationDescription*, const TF_Output*, int) {}
void TF_AddControlInput(TF_OperationDescription*, TF_Operation*) {}
void TF_ColocateWith(TF_OperationDescription*, TF_Operation*) {}
void TF_SetAttrInt(TF_OperationDescription*, const char*, int64_t) {}
void TF_SetAttrFloat(TF_OperationDescription*, const char*, float) {}
void TF_SetAttrBool(TF_OperationDescription*, const char*, unsigned char) {}
void TF_SetAttrType(TF_OperationDescription*, const char*, TF_DataType) {}
void TF_SetAttrString(TF_OperationDescription*, const char*, const void*, size_t) {}
void TF_SetAttrShape(TF_OperationDescription*, const char*, const int64_t*, int) {}
void TF_SetAttrTensor(TF_OperationDescription*, const char*, TF_Tensor*, TF_Status* status) {
  refuse(__func__, status);
}
void TF_SetAttrTensorShapeProto(TF_OperationDescription*, const char*, const void*, size_t,
                                TF_Status* status) {
  refuse(__func__, status);
}
void TF_SetAttrFuncName(TF_OperationDescription*, const char*, const char*, size_t) {}
void TF_SetAttrValueProto(TF_OperationDescription*, const char*, const void*, size_t,
                          TF_Status* status) {
  refuse(__func__, status);
}
void TF_SetAttrIntList(TF_OperationDescription*, const char*, const int64_t*, int) {}
void TF_SetAttrFloatList(TF_OperationDescription*, const char*, const float*, int) {}
void TF_SetAttrBoolList(TF_OperationDescription*, const char*, const unsigned char*, int) {}
void TF_SetAttrTypeList(TF_OperationDescription*, const char*, const TF_DataType*, int) {}
void TF_SetAttrStringList(TF_OperationDescription*, const char*, const void* const*, const size_t*,
                          int) {}
void TF_SetAttrShapeList(TF_OperationDescription*, const char*, const int64_t* const*, const int*,
                         int) {}
void TF_SetAttrTensorList(TF_OperationDescription*, const char*, TF_Tensor* const*, int,
                          TF_Status* status) {
  refuse(__func__, status);
}
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription*, const char*, const void* const*,
                                    const size_t*, int, TF_Status* status) {
  refuse(__func__, status);
}
void TF_GraphSetTensorShape(TF_Graph*, TF_Output, const int64_t*, int, TF_Status* status) {
  refuse(__func__, status);
}
unsigned char TF_TryEvaluateConstant(TF_Graph*, TF_Output, TF_Tensor**, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
TF_WhileParams TF_NewWhile(TF_Graph*, TF_Output*, int, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
void TF_FinishWhile(const TF_WhileParams*, TF_Status* status, TF_Output*) {
  refuse(__func__, status);
}
void TF_AbortWhile(const TF_WhileParams*) {}

// ---- Gradients

void TF_AddGradients(TF_Graph*, TF_Output*, int, TF_Output*, int, TF_Output*, TF_Status* status,
                     TF_Output*) {
  refuse(__func__, status);
}
void TF_AddGradientsWithPrefix(TF_Graph*, const char*, TF_Output*, int, TF_Output*, int, TF_Output*,
                               TF_Status* status, TF_Output*) {
  refuse(__func__, status);
}

// ---- Functions as objects

TF_Function* TF_GraphToFunction(const TF_Graph*, const char*, unsigned char, int,
                                const TF_Operation* const*, int, const TF_Output*, int,
                                const TF_Output*, const char* const*, const TF_FunctionOptions*,
                                const char*, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
TF_Function* TF_FunctionImportFunctionDef(const void*, size_t, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
int TF_GraphGetFunctions(TF_Graph*, TF_Function**, int, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
void TF_GraphCopyFunction(TF_Graph*, const TF_Function*, const TF_Function*, TF_Status* status) {
  refuse(__func__, status);
}
const char* TF_FunctionName(TF_Function*) { return ""; }
void TF_FunctionToFunctionDef(TF_Function*, TF_Buffer*, TF_Status* status) {
  refuse(__func__, status);
}
void TF_FunctionGetAttrValueProto(TF_Function*, const char*, TF_Buffer*, TF_Status* status) {
  refuse(__func__, status);
}
void TF_FunctionSetAttrValueProto(TF_Function*, const char*, const void*, size_t,
                                  TF_Status* status) {
  refuse(__func__, status);
}
void TF_DeleteFunction(TF_Function*) {}

// ---- Partial runs

void TF_SessionPRunSetup(TF_Session*, const TF_Output*, int, const TF_Output*, int,
                         const TF_Operation* const*, int, const char**, TF_Status* status) {
  refuse(__func__, status);
}
void TF_SessionPRun(TF_Session*, const char*, const TF_Output*, TF_Tensor* const*, int,
                    const TF_Output*, TF_Tensor**, int, const TF_Operation* const*, int,
                    TF_Status* status) {
  refuse(__func__, status);
}
void TF_DeletePRunHandle(const char*) {}

// ---- TensorFlow's plugins

TF_Library* TF_LoadLibrary(const char*, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
TF_Buffer TF_GetOpList(TF_Library*) { return {}; }
void TF_DeleteLibraryHandle(TF_Library*) {}
TF_Library* TF_LoadPluggableDeviceLibrary(const char*, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
void TF_DeletePluggableDeviceLibraryHandle(TF_Library*) {}

// ---- The registries of ops and kernels

TF_Buffer* TF_GetAllOpList() { return TF_NewBuffer(); }
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  refuse(__func__, status);
  return {};
}
TF_Buffer* TF_GetRegisteredKernelsForOp(const char*, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer*, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
void TF_ApiDefMapPut(TF_ApiDefMap*, const char*, size_t, TF_Status* status) {
  refuse(__func__, status);
}
TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap*, const char*, size_t, TF_Status* status) {
  refuse(__func__, status);
  return {};
}
void TF_DeleteApiDefMap(TF_ApiDefMap*) {}
