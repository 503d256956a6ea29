/* The tables of tenon/plugin.h under the names of TensorFlow's C API. Include this or TensorFlow's
 * own headers, not both. */
#ifndef TENON_TF_TYPES_H_
#define TENON_TF_TYPES_H_

#include "tenon/plugin.h"

/* NOLINTBEGIN(modernize-*) */

#define TENON_ENUMERATOR(NAME, number, bits, kind) TF_##NAME = (number),
typedef enum TF_DataType { TENON_DTYPES(TENON_ENUMERATOR) TF_COMPLEX = TF_COMPLEX64 } TF_DataType;
#undef TENON_ENUMERATOR

#define TENON_ENUMERATOR(NAME, number) TF_##NAME = (number),
typedef enum TF_Code { TENON_CODES(TENON_ENUMERATOR) } TF_Code;
#undef TENON_ENUMERATOR

#define TENON_ENUMERATOR(NAME, number) TF_ATTR_##NAME = (number),
typedef enum TF_AttrType { TENON_ATTR_TYPES(TENON_ENUMERATOR) } TF_AttrType;
#undef TENON_ENUMERATOR

/* NOLINTEND(modernize-*) */

#endif /* TENON_TF_TYPES_H_ */
