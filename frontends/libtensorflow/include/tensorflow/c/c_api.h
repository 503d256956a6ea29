// TensorFlow's C API for inference, as Tenon provides it.
//
// What a TF_New call gives is the caller's, to pass to the TF_Delete call of that name, which takes
// null too. Names and operations belong to their graph. Arrays and strings that are passed in are
// not kept.
#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

// The release whose API this follows, and then Tenon's own: "2.22.0+tenon.0.1.0".
const char* TF_Version(void);

// ---- Graphs

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

TF_Graph* TF_NewGraph(void);
// Its operations last as long as any session on it.
void TF_DeleteGraph(TF_Graph* graph);

// Null if there is none.
TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
// Start with *position at 0. Null at the end.
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);
// -1 stands for a rank or a size that is not known.
int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status);
int TF_GraphNumFunctions(TF_Graph* graph);
void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);
void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status);
// Knows only the ops that the graph's SavedModel declares.
void TF_GraphGetOpDef(TF_Graph* graph, const char* op, TF_Buffer* op_def, TF_Status* status);

// ---- Importing a GraphDef. A failure leaves the graph as it was.

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
// Nodes are named "prefix/name". The other options take names as the GraphDef has them.
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device);
// A name or a prefix that is taken gains "_1", "_2" and so on.
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char on);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options, unsigned char on);
// What reads that tensor, or waits for that node, is joined to `existing` instead.
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output existing);
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* existing);
// All that is imported runs after `existing`.
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* existing);
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options);

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status);
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int num_outputs,
                                             TF_Status* status);
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status);

// The arrays belong to the results.
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** operations);
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);

// ---- Operations. Do not call these during an import into their graph.

const char* TF_OperationName(TF_Operation* operation);
const char* TF_OperationOpType(TF_Operation* operation);
const char* TF_OperationDevice(TF_Operation* operation);
void TF_OperationToNodeDef(TF_Operation* operation, TF_Buffer* node_def, TF_Status* status);

int TF_OperationNumOutputs(TF_Operation* operation);
int TF_OperationNumInputs(TF_Operation* operation);
// 0 if it is not known.
TF_DataType TF_OperationOutputType(TF_Output output);
TF_DataType TF_OperationInputType(TF_Input input);
// These two need what TF_GraphGetOpDef gives.
int TF_OperationOutputListLength(TF_Operation* operation, const char* argument, TF_Status* status);
int TF_OperationInputListLength(TF_Operation* operation, const char* argument, TF_Status* status);
TF_Output TF_OperationInput(TF_Input input);
void TF_OperationAllInputs(TF_Operation* operation, TF_Output* inputs, int capacity);

// Those with a capacity write no more than that, and return how many there are.
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int capacity);
int TF_OperationNumControlInputs(TF_Operation* operation);
int TF_OperationGetControlInputs(TF_Operation* operation, TF_Operation** inputs, int capacity);
int TF_OperationNumControlOutputs(TF_Operation* operation);
int TF_OperationGetControlOutputs(TF_Operation* operation, TF_Operation** outputs, int capacity);

// ---- Attributes. Strings are written with no terminator.

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;  // -1 unless it is a list
  TF_AttrType type;
  int64_t total_size;  // the bytes of its strings, or the ranks of its shapes; otherwise -1
} TF_AttrMetadata;

int TF_OperationGetNumAttrs(TF_Operation* operation);
// -1 if there is no such attribute.
int TF_OperationGetAttrNameLength(TF_Operation* operation, int index);
void TF_OperationGetAttrName(TF_Operation* operation, int index, char* name, TF_Status* status);
TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* operation, const char* name,
                                            TF_Status* status);
void TF_OperationGetAttrValueProto(TF_Operation* operation, const char* name, TF_Buffer* value,
                                   TF_Status* status);

void TF_OperationGetAttrInt(TF_Operation* operation, const char* name, int64_t* value,
                            TF_Status* status);
void TF_OperationGetAttrFloat(TF_Operation* operation, const char* name, float* value,
                              TF_Status* status);
void TF_OperationGetAttrBool(TF_Operation* operation, const char* name, unsigned char* value,
                             TF_Status* status);
void TF_OperationGetAttrType(TF_Operation* operation, const char* name, TF_DataType* value,
                             TF_Status* status);
void TF_OperationGetAttrString(TF_Operation* operation, const char* name, void* value,
                               size_t capacity, TF_Status* status);
void TF_OperationGetAttrShape(TF_Operation* operation, const char* name, int64_t* dims,
                              int capacity, TF_Status* status);
void TF_OperationGetAttrTensorShapeProto(TF_Operation* operation, const char* name,
                                         TF_Buffer* value, TF_Status* status);
// The tensor is the caller's.
void TF_OperationGetAttrTensor(TF_Operation* operation, const char* name, TF_Tensor** value,
                               TF_Status* status);

void TF_OperationGetAttrIntList(TF_Operation* operation, const char* name, int64_t* values,
                                int capacity, TF_Status* status);
void TF_OperationGetAttrFloatList(TF_Operation* operation, const char* name, float* values,
                                  int capacity, TF_Status* status);
void TF_OperationGetAttrBoolList(TF_Operation* operation, const char* name, unsigned char* values,
                                 int capacity, TF_Status* status);
void TF_OperationGetAttrTypeList(TF_Operation* operation, const char* name, TF_DataType* values,
                                 int capacity, TF_Status* status);
// What these two give points into `storage`, which needs the metadata's `total_size`.
void TF_OperationGetAttrStringList(TF_Operation* operation, const char* name, void** values,
                                   size_t* lengths, int capacity, void* storage,
                                   size_t storage_size, TF_Status* status);
void TF_OperationGetAttrShapeList(TF_Operation* operation, const char* name, int64_t** dims,
                                  int* ranks, int capacity, int64_t* storage, int storage_size,
                                  TF_Status* status);
// What these two give is the caller's.
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* operation, const char* name,
                                             TF_Buffer** values, int capacity, TF_Status* status);
void TF_OperationGetAttrTensorList(TF_Operation* operation, const char* name, TF_Tensor** values,
                                   int capacity, TF_Status* status);

// ---- Sessions

typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;

TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
// Only the empty target, which is this process, gives a session.
void TF_SetTarget(TF_SessionOptions* options, const char* target);
// Takes a serialised ConfigProto.
void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length, TF_Status* status);

// It also sees what is imported into the graph later.
TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);
// Fills `graph`, which must be empty, and `meta_graph_def` unless that is null.
TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status);
void TF_CloseSession(TF_Session* session, TF_Status* status);
void TF_DeleteSession(TF_Session* session, TF_Status* status);

// Any number of threads may run one session at once. The results are the caller's, and all null
// after a failure. `run_options` and `run_metadata` may be null; the metadata is left empty.
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* feeds,
                   TF_Tensor* const* values, int num_feeds, const TF_Output* fetches,
                   TF_Tensor** results, int num_fetches, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status);

// ---- Devices

typedef struct TF_DeviceList TF_DeviceList;

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status);
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status);

// ---- Unsupported
//
// These exist so that bindings link. Those with a status set it to TF_UNIMPLEMENTED, and the others
// do nothing.

typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_Function TF_Function;
typedef struct TF_FunctionOptions TF_FunctionOptions;
typedef struct TF_Library TF_Library;
typedef struct TF_ApiDefMap TF_ApiDefMap;

typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph* const cond_graph;
  const TF_Output* const cond_inputs;
  TF_Output cond_output;
  TF_Graph* const body_graph;
  const TF_Output* const body_inputs;
  TF_Output* const body_outputs;
  const char* name;
} TF_WhileParams;

// Building graphs
TF_OperationDescription* TF_NewOperation(TF_Graph*, const char*, const char*);
TF_Operation* TF_FinishOperation(TF_OperationDescription*, TF_Status* status);
void TF_SetDevice(TF_OperationDescription*, const char*);
void TF_AddInput(TF_OperationDescription*, TF_Output);
void TF_AddInputList(TF_OperationDescription*, const TF_Output*, int);
void TF_AddControlInput(TF_OperationDescription*, TF_Operation*);
void TF_ColocateWith(TF_OperationDescription*, TF_Operation*);
void TF_SetAttrInt(TF_OperationDescription*, const char*, int64_t);
void TF_SetAttrFloat(TF_OperationDescription*, const char*, float);
void TF_SetAttrBool(TF_OperationDescription*, const char*, unsigned char);
void TF_SetAttrType(TF_OperationDescription*, const char*, TF_DataType);
void TF_SetAttrString(TF_OperationDescription*, const char*, const void*, size_t);
void TF_SetAttrShape(TF_OperationDescription*, const char*, const int64_t*, int);
void TF_SetAttrTensor(TF_OperationDescription*, const char*, TF_Tensor*, TF_Status* status);
void TF_SetAttrTensorShapeProto(TF_OperationDescription*, const char*, const void*, size_t,
                                TF_Status* status);
void TF_SetAttrFuncName(TF_OperationDescription*, const char*, const char*, size_t);
void TF_SetAttrValueProto(TF_OperationDescription*, const char*, const void*, size_t,
                          TF_Status* status);
void TF_SetAttrIntList(TF_OperationDescription*, const char*, const int64_t*, int);
void TF_SetAttrFloatList(TF_OperationDescription*, const char*, const float*, int);
void TF_SetAttrBoolList(TF_OperationDescription*, const char*, const unsigned char*, int);
void TF_SetAttrTypeList(TF_OperationDescription*, const char*, const TF_DataType*, int);
void TF_SetAttrStringList(TF_OperationDescription*, const char*, const void* const*, const size_t*,
                          int);
void TF_SetAttrShapeList(TF_OperationDescription*, const char*, const int64_t* const*, const int*,
                         int);
void TF_SetAttrTensorList(TF_OperationDescription*, const char*, TF_Tensor* const*, int,
                          TF_Status* status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription*, const char*, const void* const*,
                                    const size_t*, int, TF_Status* status);
void TF_GraphSetTensorShape(TF_Graph*, TF_Output, const int64_t*, int, TF_Status* status);
unsigned char TF_TryEvaluateConstant(TF_Graph*, TF_Output, TF_Tensor**, TF_Status* status);
TF_WhileParams TF_NewWhile(TF_Graph*, TF_Output*, int, TF_Status* status);
void TF_FinishWhile(const TF_WhileParams*, TF_Status* status, TF_Output*);
void TF_AbortWhile(const TF_WhileParams*);

// Gradients
void TF_AddGradients(TF_Graph*, TF_Output*, int, TF_Output*, int, TF_Output*, TF_Status* status,
                     TF_Output*);
void TF_AddGradientsWithPrefix(TF_Graph*, const char*, TF_Output*, int, TF_Output*, int, TF_Output*,
                               TF_Status* status, TF_Output*);

// Functions as objects
TF_Function* TF_GraphToFunction(const TF_Graph*, const char*, unsigned char, int,
                                const TF_Operation* const*, int, const TF_Output*, int,
                                const TF_Output*, const char* const*, const TF_FunctionOptions*,
                                const char*, TF_Status* status);
TF_Function* TF_FunctionImportFunctionDef(const void*, size_t, TF_Status* status);
int TF_GraphGetFunctions(TF_Graph*, TF_Function**, int, TF_Status* status);
void TF_GraphCopyFunction(TF_Graph*, const TF_Function*, const TF_Function*, TF_Status* status);
const char* TF_FunctionName(TF_Function*);
void TF_FunctionToFunctionDef(TF_Function*, TF_Buffer*, TF_Status* status);
void TF_FunctionGetAttrValueProto(TF_Function*, const char*, TF_Buffer*, TF_Status* status);
void TF_FunctionSetAttrValueProto(TF_Function*, const char*, const void*, size_t,
                                  TF_Status* status);
void TF_DeleteFunction(TF_Function*);

// Partial runs
void TF_SessionPRunSetup(TF_Session*, const TF_Output*, int, const TF_Output*, int,
                         const TF_Operation* const*, int, const char**, TF_Status* status);
void TF_SessionPRun(TF_Session*, const char*, const TF_Output*, TF_Tensor* const*, int,
                    const TF_Output*, TF_Tensor**, int, const TF_Operation* const*, int,
                    TF_Status* status);
void TF_DeletePRunHandle(const char*);

// TensorFlow's plugins
TF_Library* TF_LoadLibrary(const char*, TF_Status* status);
TF_Buffer TF_GetOpList(TF_Library*);
void TF_DeleteLibraryHandle(TF_Library*);

// The registries of ops and kernels
TF_Buffer* TF_GetAllOpList(void);
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);
TF_Buffer* TF_GetRegisteredKernelsForOp(const char*, TF_Status* status);
TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer*, TF_Status* status);
void TF_ApiDefMapPut(TF_ApiDefMap*, const char*, size_t, TF_Status* status);
TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap*, const char*, size_t, TF_Status* status);
void TF_DeleteApiDefMap(TF_ApiDefMap*);

#ifdef __cplusplus
}
#endif

#endif
