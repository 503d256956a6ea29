// Dense, row-major arrays in host memory.
#ifndef TENSORFLOW_C_TF_TENSOR_H_
#define TENSORFLOW_C_TF_TENSOR_H_

#include <stdbool.h>
#include <stdint.h>

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Tensor TF_Tensor;

// Both give null if the shape is negative, or needs more than `length` bytes. The elements of a
// string tensor are TF_TStrings. Those of TF_AllocateTensor start empty, and are freed with it.
TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length);
// Takes over `data`, and calls `deallocator` once it is done with it, even on failure. Numbers that
// do not have the default alignment are copied at once.
TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data,
                        size_t length,
                        void (*deallocator)(void* data, size_t length, void* context),
                        void* context);
void TF_DeleteTensor(TF_Tensor* tensor);
// The tensor itself if the library allocated its memory and nothing shares it; otherwise null.
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);

TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
int64_t TF_Dim(const TF_Tensor* tensor, int axis);
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
// Work that rests on a GuaranteeConst of this tensor is done again after this call.
void* TF_TensorData(const TF_Tensor* tensor);
size_t TF_TensorDefaultAlignment(void);
bool TF_TensorIsAligned(const TF_Tensor* tensor);

// Makes `to`, which may be `from`, share the bytes of `from` under another type and shape.
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
