// Handles, and single ops.
#include "client.h"

static TFE_Context* context;
static const float kValues[] = {1, -2, 3, 4, 5, -6};

static TFE_TensorHandle* handle_of(TF_Tensor* tensor) {
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

// Either input may be null.
static TFE_Op* op_of(const char* name, TFE_TensorHandle* first, TFE_TensorHandle* second) {
  TFE_Op* op = TFE_NewOp(context, name, status);
  if (op == NULL) exit(1);
  if (first != NULL) TFE_OpAddInput(op, first, status);
  if (second != NULL) TFE_OpAddInput(op, second, status);
  return op;
}

static void execute(const char* label, TFE_Op* op, int room) {
  TFE_TensorHandle* results[4] = {NULL};
  TFE_Execute(op, results, &room, status);
  if (TF_GetCode(status) != TF_OK) room = 0;
  if (room == 0) code(label);
  for (int i = 0; i < room; ++i) {
    show(label, TFE_TensorHandleResolve(results[i], status));
    TFE_DeleteTensorHandle(results[i]);
  }
  TFE_DeleteOp(op);
}

static void try_handles(TFE_TensorHandle* x) {
  printf("handle: type %d, rank %d, %ld columns, %ld elements, on %s in %s\n",
         TFE_TensorHandleDataType(x), TFE_TensorHandleNumDims(x, status),
         TFE_TensorHandleDim(x, 1, status), TFE_TensorHandleNumElements(x, status),
         TFE_TensorHandleDeviceName(x, status), TFE_TensorHandleBackingDeviceName(x, status));
  TFE_TensorHandleNumDims(NULL, status);
  code("a null handle");
  TFE_TensorHandle* shared = TFE_TensorHandleCopySharingTensor(x, status);
  TFE_TensorHandle* moved = TFE_TensorHandleCopyToDevice(shared, context, "CPU:0", status);
  TFE_DeleteTensorHandle(shared);
  show("copied twice", TFE_TensorHandleResolve(moved, status));
  TFE_DeleteTensorHandle(moved);
  TFE_TensorHandleCopyToDevice(x, context, "GPU:7", status);
  code("copied to no device");
}

static void try_attributes(TFE_TensorHandle* x) {
  TFE_Op* op = NULL;
  for (int transposed = 0; transposed < 2; ++transposed) {
    op = op_of("MatMul", x, x);
    TFE_OpSetAttrBool(op, "transpose_a", transposed);
    TFE_OpSetAttrBool(op, "transpose_b", !transposed);
    execute("MatMul", op, 1);

    op = op_of("LeakyRelu", x, NULL);
    TFE_OpSetAttrFloat(op, "alpha", transposed ? 0.5F : 0.25F);
    execute("LeakyRelu", op, 1);

    TF_Tensor* value = tensor_of(TF_FLOAT, 1, 2, 0, kValues + transposed);
    op = op_of("Const", NULL, NULL);
    TFE_OpSetAttrTensor(op, "value", value, status);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TF_DeleteTensor(value);
    execute("Const", op, 1);
  }
  op = op_of("Shape", x, NULL);
  TFE_OpSetAttrType(op, "out_type", TF_INT64);
  execute("Shape", op, 1);
  op = op_of("Cast", x, NULL);
  TFE_OpSetAttrType(op, "DstT", TF_INT32);
  execute("Cast", op, 1);
  op = op_of("Squeeze", x, NULL);
  TFE_OpSetAttrIntList(op, "squeeze_dims", (const int64_t[]){0}, 1);
  execute("Squeeze of a size 2", op, 1);
  op = op_of("EnsureShape", x, NULL);
  TFE_OpSetAttrShape(op, "shape", (const int64_t[]){-1, 3}, 2, status);
  execute("EnsureShape", op, 1);
  for (int room = 1; room <= 3; room += 2) {
    op = op_of("Unpack", x, NULL);
    TFE_OpSetAttrInt(op, "num", 2);
    execute("Unpack", op, room);
  }

  TFE_TensorHandle* both[] = {x, x};
  op = op_of("AddN", NULL, NULL);
  TFE_OpAddInputList(op, both, 2, status);
  execute("AddN", op, 1);
  op = op_of("StringFormat", NULL, NULL);
  TFE_OpAddInputList(op, both, 1, status);
  TFE_OpSetAttrString(op, "template", "x = %s", 6);
  execute("StringFormat", op, 1);
}

static void try_inputs(TFE_TensorHandle* x) {
  TFE_TensorHandle* one = handle_of(tensor_of(TF_FLOAT, 0, 0, 0, kValues));
  for (int32_t size = 1; size <= 2; ++size) {
    TFE_TensorHandle* dims = handle_of(tensor_of(TF_INT32, 1, 2, 0, (const int32_t[]){size, 3}));
    execute("Fill", op_of("Fill", dims, one), 1);
    execute("Reshape", op_of("Reshape", x, dims), 1);
    TFE_DeleteTensorHandle(dims);
  }
  execute("broadcast", op_of("AddV2", x, one), 1);
  execute("shapes that do not fit", op_of("MatMul", x, x), 1);
  execute("an input too few", op_of("AddV2", x, NULL), 1);
  TFE_TensorHandle* integer = handle_of(tensor_of(TF_INT32, 0, 0, 0, (const int32_t[]){1}));
  execute("types that differ", op_of("AddV2", x, integer), 1);
  for (int64_t size = 3; size <= 4; ++size) {
    TFE_TensorHandle* rows = handle_of(tensor_of(TF_FLOAT, 2, 1, size, kValues));
    TFE_Op* op = op_of("Split", integer, rows);
    TFE_OpSetAttrInt(op, "num_split", 2);
    execute("Split, uneven and then even", op, 2);
    TFE_DeleteTensorHandle(rows);
  }
  TFE_DeleteTensorHandle(integer);
  TFE_DeleteTensorHandle(one);
}

void try_eager_ops(void) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  describe_devices(TFE_ContextListDevices(context, status));
  TFE_TensorHandle* x = handle_of(tensor_of(TF_FLOAT, 2, 2, 3, kValues));
  try_handles(x);
  try_attributes(x);
  TFE_ContextClearCaches(context);
  try_inputs(x);

  TFE_NewOp(context, "Absent", status);
  code("no such op");
  TFE_Op* op = op_of("Neg", x, NULL);
  TFE_OpSetDevice(op, "not a device", status);
  code("a malformed device");
  TFE_OpSetDevice(op, "/device:CPU:0", status);
  printf("%s on %s, in its context: %d\n", TFE_OpGetName(op, status), TFE_OpGetDevice(op, status),
         TFE_OpGetContext(op, status) == context);
  execute("Neg", op, 1);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteContext(context);
}
