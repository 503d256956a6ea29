// Importing, and asking about operations.
#include "client.h"

void import_file(TF_Graph* graph, const char* path) {
  TF_Buffer* bytes = read_file(path);
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, bytes, options, status);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
}

static int count_operations(TF_Graph* graph) {
  int count = 0;
  for (size_t position = 0; TF_GraphNextOperation(graph, &position) != NULL;) ++count;
  return count;
}

static void print_numbers(const int64_t* numbers, int count) {
  printf(" [");
  for (int i = 0; i < count; ++i) printf(i > 0 ? " %ld" : "%ld", numbers[i]);
  printf("]");
}

void describe_operation(TF_Graph* graph, const char* name) {
  TF_Operation* operation = TF_GraphOperationByName(graph, name);
  printf("%s = %s on '%s' (", TF_OperationName(operation), TF_OperationOpType(operation),
         TF_OperationDevice(operation));
  for (int i = 0; i < TF_OperationNumInputs(operation); ++i) {
    const TF_Input input = {operation, i};
    const TF_Output from = TF_OperationInput(input);
    printf(" %s:%d of type %d", TF_OperationName(from.oper), from.index,
           TF_OperationInputType(input));
  }
  TF_Operation* other = NULL;
  if (TF_OperationGetControlInputs(operation, &other, 1) > 0)
    printf(" ^%s", TF_OperationName(other));
  printf(" ) before %d", TF_OperationNumControlOutputs(operation));
  for (int i = 0; i < TF_OperationNumOutputs(operation); ++i) {
    const TF_Output result = {operation, i};
    int64_t dims[8];
    const int rank = TF_GraphGetTensorNumDims(graph, result, status);
    TF_GraphGetTensorShape(graph, result, dims, rank, status);
    printf("; type %d, read %d times, rank %d", TF_OperationOutputType(result),
           TF_OperationOutputNumConsumers(result), rank);
    print_numbers(dims, rank);
  }
  puts("");
}

static void print_single(TF_Operation* operation, const char* name, TF_AttrMetadata about) {
  int64_t numbers[8] = {0};
  char text[32] = "";
  float real = 0;
  unsigned char flag = 2;
  TF_DataType type = TF_FLOAT;
  TF_Tensor* tensor = NULL;
  if (about.type == TF_ATTR_STRING) {
    TF_OperationGetAttrString(operation, name, text, sizeof text - 1, status);
    printf(" '%s'", text);
  } else if (about.type == TF_ATTR_INT) {
    TF_OperationGetAttrInt(operation, name, numbers, status);
    printf(" %ld", numbers[0]);
  } else if (about.type == TF_ATTR_FLOAT) {
    TF_OperationGetAttrFloat(operation, name, &real, status);
    printf(" %g", real);
  } else if (about.type == TF_ATTR_BOOL) {
    TF_OperationGetAttrBool(operation, name, &flag, status);
    printf(" %d", flag);
  } else if (about.type == TF_ATTR_TYPE) {
    TF_OperationGetAttrType(operation, name, &type, status);
    printf(" %d", type);
  } else if (about.type == TF_ATTR_SHAPE) {
    TF_OperationGetAttrShape(operation, name, numbers, (int)about.total_size, status);
    print_numbers(numbers, (int)about.total_size);
  } else if (about.type == TF_ATTR_TENSOR) {
    TF_OperationGetAttrTensor(operation, name, &tensor, status);
    show(" value", tensor);
  }
}

static void print_list(TF_Operation* operation, const char* name, TF_AttrMetadata about) {
  const int count = (int)about.list_size;
  if (about.type == TF_ATTR_STRING) {
    void* texts[4];
    size_t lengths[4];
    char storage[32];
    TF_OperationGetAttrStringList(operation, name, texts, lengths, count, storage, 1, status);
    code(" with too little storage");
    TF_OperationGetAttrStringList(operation, name, texts, lengths, count, storage, about.total_size,
                                  status);
    for (int i = 0; i < count; ++i) printf(" '%.*s'", (int)lengths[i], (const char*)texts[i]);
  } else if (about.type == TF_ATTR_INT) {
    int64_t numbers[4];
    TF_OperationGetAttrIntList(operation, name, numbers, count, status);
    print_numbers(numbers, count);
  } else if (about.type == TF_ATTR_FLOAT) {
    float reals[4];
    TF_OperationGetAttrFloatList(operation, name, reals, count, status);
    for (int i = 0; i < count; ++i) printf(" %g", reals[i]);
  } else if (about.type == TF_ATTR_BOOL) {
    unsigned char flags[4] = {9, 9, 9, 9};
    TF_OperationGetAttrBoolList(operation, name, flags, count - 1, status);
    for (int i = 0; i < count; ++i) printf(" %d", flags[i]);
  } else if (about.type == TF_ATTR_TYPE) {
    TF_DataType types[4];
    TF_OperationGetAttrTypeList(operation, name, types, count, status);
    for (int i = 0; i < count; ++i) printf(" %d", types[i]);
  } else if (about.type == TF_ATTR_SHAPE) {
    int64_t* dims[4];
    int ranks[4];
    int64_t storage[8];
    TF_Buffer* messages[4];
    TF_OperationGetAttrShapeList(operation, name, dims, ranks, count, storage, 8, status);
    TF_OperationGetAttrTensorShapeProtoList(operation, name, messages, count, status);
    for (int i = 0; i < count; ++i) {
      printf(" rank %d in %zu bytes", ranks[i], messages[i]->length);
      print_numbers(dims[i], ranks[i]);
      TF_DeleteBuffer(messages[i]);
    }
  } else if (about.type == TF_ATTR_TENSOR) {
    TF_Tensor* tensors[4];
    TF_OperationGetAttrTensorList(operation, name, tensors, count, status);
    for (int i = 0; i < count; ++i) show(" value", tensors[i]);
  }
}

void describe_attribute(TF_Graph* graph, const char* node, const char* name) {
  TF_Operation* operation = TF_GraphOperationByName(graph, node);
  const TF_AttrMetadata about = TF_OperationGetAttrMetadata(operation, name, status);
  TF_Buffer* message = TF_NewBuffer();
  TF_OperationGetAttrValueProto(operation, name, message, status);
  printf("%s.%s: kind %d, list %d of %ld, total %ld, in %zu bytes:", node, name, about.type,
         about.is_list, about.list_size, about.total_size, message->length);
  TF_DeleteBuffer(message);
  (about.is_list ? print_list : print_single)(operation, name, about);
  code(" read");
}

static void try_queries(TF_Graph* graph) {
  const char* nodes[] = {"x",        "w",     "product", "y",      "halves",  "top",     "tall",
                         "squeezed", "vague", "shape",   "picked", "any",     "negated", "echo",
                         "total",    "add",   "sum",     "old",    "set_old", "lists"};
  for (size_t i = 0; i < sizeof nodes / sizeof *nodes; ++i) describe_operation(graph, nodes[i]);
  const char* attributes[][2] = {
      {"x", "dtype"},          {"x", "shape"},           {"any", "shape"},
      {"w", "value"},          {"y", "alpha"},           {"product", "transpose_a"},
      {"halves", "num_split"}, {"total", "shared_name"}, {"squeezed", "squeeze_dims"},
      {"lists", "_strings"},   {"lists", "_floats"},     {"lists", "_bools"},
      {"lists", "_types"},     {"lists", "_shapes"},     {"lists", "_tensors"},
      {"lists", "_function"}};
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes; ++i)
    describe_attribute(graph, attributes[i][0], attributes[i][1]);

  TF_Operation* y = TF_GraphOperationByName(graph, "y");
  int64_t numbers[4];
  char name[16] = "";
  printf("no such node: %d\n", TF_GraphOperationByName(graph, "absent") == NULL);
  printf("attributes of y: %d\n", TF_OperationGetNumAttrs(y));
  TF_Operation* echo = TF_GraphOperationByName(graph, "echo");
  TF_OperationGetAttrName(echo, 0, name, status);
  printf("the first of echo: '%s', %d long\n", name, TF_OperationGetAttrNameLength(echo, 0));
  TF_OperationGetAttrName(y, 5, name, status);
  code("attribute 5");
  TF_OperationGetAttrMetadata(y, "absent", status);
  code("metadata of no attribute");
  TF_OperationGetAttrInt(y, "absent", numbers, status);
  code("no such int");
  TF_OperationGetAttrIntList(y, "absent", numbers, 4, status);
  code("no such list");
  TF_OperationGetAttrInt(y, "alpha", numbers, status);
  code("a float as an int");
  TF_OperationGetAttrIntList(y, "alpha", numbers, 4, status);
  code("a float as a list");
  TF_OperationGetAttrString(y, "alpha", name, 4, status);
  code("a float as a string");
  TF_GraphGetTensorShape(graph, (TF_Output){y, 0}, numbers, 3, status);
  code("the wrong rank");
  TF_Input reader;
  TF_OperationOutputConsumers(output(graph, "product", 0), &reader, 1);
  printf("product feeds %s:%d\n", TF_OperationName(reader.oper), reader.index);
}

static void try_import_options(TF_Graph* graph) {
  TF_Buffer* bytes = read_file("graph.pb");
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "y");
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, output(graph, "halves", 1));
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 3, output(graph, "x", 0));
  TF_ImportGraphDefOptionsRemapControlDependency(options, "add", output(graph, "set", 0).oper);
  TF_ImportGraphDefOptionsAddControlDependency(options, output(graph, "lists", 0).oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "top", 1);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "y");
  TF_Output returned[2];
  TF_GraphImportGraphDefWithReturnOutputs(graph, bytes, options, returned, 1, status);
  code("room for too few outputs");
  TF_ImportGraphDefResults* results =
      TF_GraphImportGraphDefWithResults(graph, bytes, options, status);
  code("import with options");
  int count = 0;
  TF_Output* outputs = NULL;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  for (int i = 0; i < count; ++i)
    printf("returned %s:%d\n", TF_OperationName(outputs[i].oper), outputs[i].index);
  TF_Operation** operations = NULL;
  TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
  printf("returned %d: %s\n", count, TF_OperationName(operations[0]));
  const char** names = NULL;
  int* indices = NULL;
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indices);
  printf("unused %d: %s:%d\n", count, names[0], indices[0]);
  TF_DeleteImportGraphDefResults(results);
  describe_operation(graph, "y_1/w");
  describe_operation(graph, "y_1/product");
  describe_operation(graph, "y_1/sum");
  TF_DeleteImportGraphDefOptions(options);

  options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_GraphImportGraphDefWithReturnOutputs(graph, bytes, options, returned, 1, status);
  describe_operation(graph, TF_OperationName(returned[0].oper));
  TF_ImportGraphDefOptionsAddReturnOperation(options, "absent");
  TF_GraphImportGraphDef(graph, bytes, options, status);
  code("returning what is not there");
  bytes->length -= 3;
  TF_GraphImportGraphDef(graph, bytes, options, status);
  code("a GraphDef cut short");
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
}

static void try_export(TF_Graph* graph) {
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(graph, bytes, status);
  TF_GraphToGraphDef(graph, bytes, status);
  code("export into a full buffer");
  TF_Graph* copy = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(copy, bytes, options, status);
  printf("the copy has %d operations\n", count_operations(copy));
  describe_operation(copy, "y_1/product");
  describe_attribute(copy, "y_1/w", "value");
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteGraph(copy);
  TF_DeleteBuffer(bytes);
}

void try_graphs(void) {
  TF_Graph* graph = TF_NewGraph();
  import_file(graph, "graph.pb");
  code("import");
  import_file(graph, "graph.pb");
  code("the same names again");
  printf("%d operations\n", count_operations(graph));
  try_queries(graph);
  try_import_options(graph);
  try_export(graph);
  TF_DeleteGraph(graph);
}
