// Running a GraphDef and a SavedModel.
#include <pthread.h>

#include "client.h"

static TF_Graph* graph;
static TF_Session* session;
static const float kRows[] = {1, 2, -3, 0.5F, 4, 0};

static TF_Tensor* rows(int count) { return tensor_of(TF_FLOAT, 2, count, 2, kRows); }

// Any of the three names may be null.
static TF_Tensor* run(const char* feed, TF_Tensor* value, const char* fetch, const char* target) {
  const TF_Output input = output(graph, feed ? feed : "", 0);
  const TF_Output wanted = output(graph, fetch ? fetch : "", 0);
  const TF_Operation* effect = output(graph, target ? target : "", 0).oper;
  TF_Tensor* result = NULL;
  TF_SessionRun(session, NULL, &input, &value, feed != NULL, &wanted, &result, fetch != NULL,
                &effect, target != NULL, NULL, status);
  return result;
}

static TF_Tensor* run_once(const char* feed, TF_Tensor* value, const char* fetch,
                           const char* target) {
  TF_Tensor* result = run(feed, value, fetch, target);
  TF_DeleteTensor(value);
  return result;
}

static void overwrite(TF_Tensor* tensor) {
  if (tensor != NULL) *(float*)TF_TensorData(tensor) = 100;
}

static void try_feeds_and_fetches(void) {
  show("two rows", run_once("x", rows(2), "y", NULL));
  show("three rows", run_once("x", rows(3), "y", NULL));
  show("no rows", run_once("x", rows(0), "y", NULL));
  show("an inner feed", run_once("product", tensor_of(TF_FLOAT, 2, 1, 4, kRows), "y", NULL));

  show("a constant", run(NULL, NULL, "w", NULL));
  show("a feed that is not needed", run_once("x", rows(1), "w", NULL));
  show("any rank", run_once("any", rows(1), "negated", NULL));
  show("another rank", run_once("any", tensor_of(TF_FLOAT, 0, 0, 0, kRows), "negated", NULL));
  show("bools", run_once("flags", tensor_of(TF_BOOL, 1, 2, 0, "\1\0"), "flipped", NULL));
  show("int4 in",
       run_once("nibbles", tensor_of(TF_INT4, 1, 3, 0, "\x07\x08\x0f"), "widened", NULL));
  show("int4 out",
       run_once("nibbles", tensor_of(TF_INT4, 1, 3, 0, "\x07\xf8\xff"), "narrow", NULL));

  TF_TString texts[3];
  for (int i = 0; i < 3; ++i) TF_TString_Init(&texts[i]);
  TF_TString_Copy(&texts[0], "short", 5);
  TF_TString_Copy(&texts[2], "too long to be kept in place", 28);
  show("strings", run_once("text", tensor_of(TF_STRING, 1, 3, 0, texts), "echo", NULL));

  TF_Tensor* x = rows(1);
  show("promised", run("x", x, "promised", NULL));
  overwrite(x);
  show("promised, and changed", run("x", x, "promised", NULL));

  const TF_Output feeds[] = {output(graph, "x", 0), output(graph, "x", 0)};
  const TF_Output fetches[] = {output(graph, "top", 1), output(graph, "halves", 1),
                               output(graph, "top", 1), output(graph, "top", 2)};
  TF_Tensor* values[] = {x, x};
  TF_Tensor* results[4];
  TF_SessionRun(session, NULL, feeds, values, 1, fetches, results, 3, NULL, 0, NULL, status);
  for (int i = 0; i < 3; ++i) show("several", results[i]);
  TF_SessionRun(session, NULL, feeds, values, 2, fetches, results, 1, NULL, 0, NULL, status);
  show("fed twice", results[0]);
  TF_SessionRun(session, NULL, feeds, values, 1, fetches, results, 4, NULL, 0, NULL, status);
  show("no such output", results[0]);
  TF_DeleteTensor(x);

  const int32_t two = 2;
  show("not fed", run(NULL, NULL, "y", NULL));
  show("the wrong type", run_once("x", tensor_of(TF_INT32, 2, 1, 2, kRows), "y", NULL));
  show("the wrong shape", run_once("x", tensor_of(TF_FLOAT, 2, 1, 3, kRows), "y", NULL));
  show("an index out of range",
       run_once("row", tensor_of(TF_INT32, 0, 0, 0, &two), "picked", NULL));
  show("nothing to do", run(NULL, NULL, NULL, NULL));
}

static void try_variables(void) {
  show("not initialised", run(NULL, NULL, "get", NULL));
  show("set", run_once("x", rows(1), NULL, "set"));
  show("get", run(NULL, NULL, "get", NULL));
  show("add as a target", run_once("x", rows(1), NULL, "add"));
  show("add as a control input", run_once("x", rows(1), "sum", NULL));
  show("get", run(NULL, NULL, "get", NULL));
  show("an old variable, not initialised", run(NULL, NULL, "old", NULL));
  show("set", run(NULL, NULL, NULL, "set_old"));
  show("get", run(NULL, NULL, "old", NULL));
}

static void* add_often(void* x) {
  const TF_Output feed = output(graph, "x", 0);
  const TF_Operation* add = output(graph, "add", 0).oper;
  TF_Status* own = TF_NewStatus();
  for (int i = 0; i < 50; ++i)
    TF_SessionRun(session, NULL, &feed, (TF_Tensor**)x, 1, NULL, NULL, 0, &add, 1, NULL, own);
  TF_DeleteStatus(own);
  return NULL;
}

static void try_threads(void) {
  TF_Tensor* x = rows(1);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, add_often, &x);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  TF_DeleteTensor(x);
  show("after 200 additions", run(NULL, NULL, "get", NULL));
}

static void try_growth(void) {
  TF_Buffer* bytes = read_file("graph.pb");
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "more");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, output(graph, "get", 0));
  TF_GraphImportGraphDef(graph, bytes, options, status);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
  show("nodes added later", run(NULL, NULL, "more/y", NULL));
}

static void try_graph_def(TF_SessionOptions* options) {
  graph = TF_NewGraph();
  session = TF_NewSession(graph, options, status);
  import_file(graph, "graph.pb");
  describe_devices(TF_SessionListDevices(session, status));
  try_feeds_and_fetches();
  try_variables();
  try_threads();
  try_growth();
  TF_CloseSession(session, status);
  code("close");
  show("closed", run(NULL, NULL, "w", NULL));
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

static TF_Session* load(TF_SessionOptions* options, const char* folder, const char* tag,
                        TF_Buffer* meta_graph) {
  return TF_LoadSessionFromSavedModel(options, NULL, folder, &tag, 1, graph, meta_graph, status);
}

static int contains(const TF_Buffer* buffer, const char* text) {
  for (size_t i = 0; i + strlen(text) <= buffer->length; ++i) {
    if (memcmp((const char*)buffer->data + i, text, strlen(text)) == 0) return 1;
  }
  return 0;
}

static void try_saved_model(TF_SessionOptions* options) {
  graph = TF_NewGraph();
  load(options, "absent", "serve", NULL);
  code("no such folder");
  load(options, "saved_model", "train", NULL);
  code("no such tag");
  TF_Buffer* meta_graph = TF_NewBuffer();
  session = load(options, "saved_model", "serve", meta_graph);
  code("load");
  if (session == NULL) exit(1);
  printf("the MetaGraphDef starts with %d, and names the input: %d\n",
         *(const char*)meta_graph->data, contains(meta_graph, "serving_default_x:0"));
  TF_DeleteBuffer(meta_graph);
  load(options, "saved_model", "serve", NULL);
  code("into a graph that has nodes");

  const char* call = "StatefulPartitionedCall";
  describe_operation(graph, "serving_default_x");
  describe_operation(graph, call);
  describe_attribute(graph, call, "Tin");
  describe_attribute(graph, call, "config");
  describe_attribute(graph, call, "f");
  TF_Operation* operation = TF_GraphOperationByName(graph, call);
  printf("%d arguments, %d results\n", TF_OperationInputListLength(operation, "args", status),
         TF_OperationOutputListLength(operation, "output", status));
  TF_OperationInputListLength(operation, "absent", status);
  code("no such argument");
  TF_Buffer* op_def = TF_NewBuffer();
  TF_GraphGetOpDef(graph, "MatMul", op_def, status);
  printf("MatMul's definition names transpose_a: %d\n", contains(op_def, "transpose_a"));
  TF_DeleteBuffer(op_def);

  const TF_Output feed = output(graph, "serving_default_x", 0);
  const TF_Output fetches[] = {{operation, 0}, {operation, 1}};
  TF_DeleteGraph(graph);  // which the session keeps
  for (int count = 1; count <= 2; ++count) {
    TF_Tensor* x = rows(count);
    TF_Tensor* results[2];
    TF_SessionRun(session, NULL, &feed, &x, 1, fetches, results, 2, NULL, 0, NULL, status);
    show("calls", results[0]);
    show("y", results[1]);
    TF_DeleteTensor(x);
  }
  TF_DeleteSession(session, status);
  code("delete");
}

void try_sessions(void) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetTarget(options, "");
  TF_SetConfig(options, "\x0a\x7f", 2, status);
  code("a damaged ConfigProto");
  // No GPU, and one thread for each op.
  TF_SetConfig(options, "\x0a\x07\x0a\x03GPU\x10\x00\x10\x01", 11, status);
  code("a ConfigProto");
  try_graph_def(options);
  try_saved_model(options);
  TF_DeleteSessionOptions(options);
}
