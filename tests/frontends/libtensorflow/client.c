#include "client.h"

TF_Status* status;

// Some of TensorFlow's calls take a failure that is left in the status for their own.
static TF_Code take_code(void) {
  const TF_Code taken = TF_GetCode(status);
  TF_SetStatus(status, TF_OK, "");
  return taken;
}

void code(const char* label) { printf("%s: code %d\n", label, take_code()); }

static void print_element(TF_DataType type, const void* data, int64_t i) {
  if (type == TF_FLOAT) {
    printf(" %.9g", ((const float*)data)[i]);
  } else if (type == TF_INT32) {
    printf(" %d", ((const int32_t*)data)[i]);
  } else if (type == TF_INT64) {
    printf(" %ld", ((const int64_t*)data)[i]);
  } else if (type == TF_STRING) {
    const TF_TString* text = (const TF_TString*)data + i;
    printf(" \"%.*s\"", (int)TF_TString_GetSize(text), TF_TString_GetDataPointer(text));
  } else {
    printf(" %d", ((const uint8_t*)data)[i]);
  }
}

void show(const char* label, TF_Tensor* tensor) {
  printf("%s: code %d,", label, take_code());
  if (tensor == NULL) {
    puts(" null");
    return;
  }
  printf(" type %d [", TF_TensorType(tensor));
  for (int i = 0; i < TF_NumDims(tensor); ++i) printf(i > 0 ? " %ld" : "%ld", TF_Dim(tensor, i));
  printf("]");
  if (TF_TensorType(tensor) != TF_STRING) printf(" in %zu bytes:", TF_TensorByteSize(tensor));
  for (int64_t i = 0; i < TF_TensorElementCount(tensor); ++i)
    print_element(TF_TensorType(tensor), TF_TensorData(tensor), i);
  puts("");
  TF_DeleteTensor(tensor);
}

TF_Tensor* tensor_of(TF_DataType type, int rank, int64_t rows, int64_t columns, const void* data) {
  const int64_t dims[] = {rows, columns};
  const size_t size = type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type);
  const size_t length = size * (rank > 0 ? rows : 1) * (rank > 1 ? columns : 1);
  TF_Tensor* tensor = TF_AllocateTensor(type, dims, rank, length);
  if (length > 0) memcpy(TF_TensorData(tensor), data, length);
  return tensor;
}

TF_Output output(TF_Graph* graph, const char* name, int index) {
  return (TF_Output){TF_GraphOperationByName(graph, name), index};
}

TF_Buffer* read_file(const char* path) {
  static char bytes[1 << 16];
  FILE* file = fopen(path, "rb");
  if (file == NULL) exit(1);
  const size_t length = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  return TF_NewBufferFromString(bytes, length);
}

void describe_devices(TF_DeviceList* devices) {
  printf("devices: %d, %s, %s, %ld bytes, incarnate %d\n", TF_DeviceListCount(devices),
         TF_DeviceListName(devices, 0, status), TF_DeviceListType(devices, 0, status),
         TF_DeviceListMemoryBytes(devices, 0, status),
         TF_DeviceListIncarnation(devices, 0, status) != 0);
  TF_DeviceListName(devices, 99, status);
  code("device 99");
  TF_DeleteDeviceList(devices);
}

static void count_call(void* data, size_t length, void* calls) {
  (void)data;
  (void)length;
  ++*(int*)calls;
}

static void try_status_and_buffers(void) {
  code("new status");
  TF_SetStatus(status, TF_UNAUTHENTICATED, "who");
  printf("set: %d '%s'\n", TF_GetCode(status), TF_Message(status));
  TF_SetStatus(status, TF_OK, "dropped");
  printf("reset: %d '%s'\n", TF_GetCode(status), TF_Message(status));
  TF_Buffer* buffer = TF_NewBufferFromString("abc", 3);
  printf("buffer: %.*s\n", (int)TF_GetBuffer(buffer).length, (const char*)buffer->data);
  TF_DeleteBuffer(buffer);
  TF_DeleteBuffer(NULL);
  TF_DeleteTensor(NULL);
  TF_DeleteGraph(NULL);
  printf("sizes of types:");
  for (int type = TF_FLOAT; type <= TF_FLOAT4_E2M1FN; ++type) printf(" %zu", TF_DataTypeSize(type));
  printf(", of a reference %zu\n", TF_DataTypeSize(101));
}

static void try_tensors(void) {
  static float memory[8] __attribute__((aligned(64))) = {1, 2, 3, 4, 5};
  const int64_t dims[] = {2, 2};
  for (int offset = 0; offset < 2; ++offset) {
    int calls = 0;
    TF_Tensor* tensor = TF_NewTensor(TF_FLOAT, dims, 2, memory + offset, 16, count_call, &calls);
    printf("offset %d: shared %d, aligned %d, movable %d, freed %d\n", offset,
           TF_TensorData(tensor) == memory + offset, TF_TensorIsAligned(tensor),
           TF_TensorMaybeMove(tensor) != NULL, calls);
    show("lent", tensor);
    printf("freed %d\n", calls);
  }
  int calls = 0;
  show("too few bytes", TF_NewTensor(TF_FLOAT, dims, 2, memory, 12, count_call, &calls));
  printf("freed %d\n", calls);
  show("empty", tensor_of(TF_FLOAT, 2, 0, 3, NULL));

  TF_Tensor* floats = tensor_of(TF_FLOAT, 1, 4, 0, memory);
  TF_Tensor* bits = tensor_of(TF_INT32, 1, 0, 0, NULL);
  TF_TensorBitcastFrom(floats, TF_INT32, bits, dims, 1, status);
  code("bitcast to fewer bytes");
  TF_TensorBitcastFrom(floats, TF_INT32, bits, dims, 2, status);
  printf("movable while shared: %d\n", TF_TensorMaybeMove(floats) != NULL);
  show("bitcast", bits);
  TF_TensorBitcastFrom(floats, TF_FLOAT, floats, dims, 2, status);
  show("reshaped in place", floats);
}

static void try_strings(void) {
  const char* letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const size_t sizes[] = {0, 22, 23, 31, 32, 50};
  for (int i = 0; i < 6; ++i) {
    TF_TString text;
    TF_StringInit(&text);
    if (i < 5) {
      TF_StringCopy(&text, letters, sizes[i]);
    } else {
      TF_StringAssignView(&text, letters, sizes[i]);
    }
    printf("string: %zu bytes, first %d, type %d, size %zu, capacity %zu, '%s'\n", sizeof text,
           *(const uint8_t*)&text, TF_StringGetType(&text), TF_StringGetSize(&text),
           TF_StringGetCapacity(&text), TF_StringGetDataPointer(&text));
    TF_TString_Dealloc(&text);
  }
  TF_TString far[2] = {0};
  far[0].u.offset.size = 3 * 4 + TF_TSTR_OFFSET;
  far[0].u.offset.offset = sizeof(TF_TString);
  memcpy(&far[1], "far", 3);
  printf("at an offset: %.*s\n", (int)TF_StringGetSize(far), TF_StringGetDataPointer(far));
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  status = TF_NewStatus();
  try_status_and_buffers();
  try_tensors();
  try_strings();
  try_graphs();
  try_sessions();
  try_eager_ops();
  TF_DeleteStatus(status);
  return 0;
}
