// A client of TensorFlow's C API, which prints values and codes. It prints the same with either
// library, so it leaves out messages, and its arithmetic is exact.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

extern TF_Status* status;

// Both print a line with the label and the status's code. `show` adds the tensor, and deletes it.
void code(const char* label);
void show(const char* label, TF_Tensor* tensor);

// A rank of 0, 1 or 2 uses that many of `rows` and `columns`.
TF_Tensor* tensor_of(TF_DataType type, int rank, int64_t rows, int64_t columns, const void* data);
TF_Output output(TF_Graph* graph, const char* name, int index);
TF_Buffer* read_file(const char* path);
void import_file(TF_Graph* graph, const char* path);
void describe_operation(TF_Graph* graph, const char* name);
void describe_attribute(TF_Graph* graph, const char* node, const char* name);
void describe_devices(TF_DeviceList* devices);

void try_graphs(void);
void try_sessions(void);
void try_eager_ops(void);
