/* The Tenon plugin ABI (C99).
 *
 * A plugin is a shared object that exports one function, tenon_plugin_init. It imports nothing
 * from the host: all it needs arrives as arguments.
 *
 * Rules for the whole header
 *   Growth     A struct that starts with `struct_size` may gain members at its end. Whoever fills
 *              it sets that member to its own sizeof, and zero is the default of every other
 *              member. Read a member of the other side's struct only if TENON_HAS says that it is
 *              there. The other structs never change.
 *   Ownership  Whoever allocates frees. A pointer is valid until the call that it was passed to
 *              returns, unless its comment says otherwise.
 *   Errors     A function that can fail returns a TenonCode and explains itself through
 *              tenon_fail. No exception or longjmp may cross.
 *   Threads    Any function of a plugin may be called from any thread, and from several at once.
 *              A queue is used by one thread at a time.
 *   Lifetime   A plugin is never unmapped. It starts no thread or driver before `describe` or
 *              `open` is called. */
#ifndef TENON_PLUGIN_H_
#define TENON_PLUGIN_H_

/* This header is C, so advice to modernise its C++ does not apply. */
/* NOLINTBEGIN(modernize-*) */

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Host and plugin must agree on the major version. The minor version counts additions. */
#define TENON_ABI_MAJOR 1
#define TENON_ABI_MINOR 0

/* Whether the struct of type `Type` at `pointer` is long enough to hold `member`. */
#define TENON_HAS(Type, pointer, member) \
  ((pointer)->struct_size >= offsetof(Type, member) + sizeof((pointer)->member))

/* ---- Status codes: TensorFlow's TF_Code ---------------------------------------------------- */

#define TENON_CODES(X)      \
  X(OK, 0)                  \
  X(CANCELLED, 1)           \
  X(UNKNOWN, 2)             \
  X(INVALID_ARGUMENT, 3)    \
  X(DEADLINE_EXCEEDED, 4)   \
  X(NOT_FOUND, 5)           \
  X(ALREADY_EXISTS, 6)      \
  X(PERMISSION_DENIED, 7)   \
  X(RESOURCE_EXHAUSTED, 8)  \
  X(FAILED_PRECONDITION, 9) \
  X(ABORTED, 10)            \
  X(OUT_OF_RANGE, 11)       \
  X(UNIMPLEMENTED, 12)      \
  X(INTERNAL, 13)           \
  X(UNAVAILABLE, 14)        \
  X(DATA_LOSS, 15)          \
  X(UNAUTHENTICATED, 16)

typedef int32_t TenonCode;
#define TENON_ENUMERATOR(NAME, number) TENON_##NAME = (number),
enum { TENON_CODES(TENON_ENUMERATOR) };
#undef TENON_ENUMERATOR

/* The host's buffer for the explanation of a failure. The host adds plugin, node and op. */
typedef struct TenonError {
  char message[512];
} TenonError;

/* Use as `return tenon_fail(error, TENON_UNIMPLEMENTED, "rank above 4");`. */
static inline TenonCode tenon_fail(TenonError* error, TenonCode code, const char* message) {
  (void)snprintf(error->message, sizeof error->message, "%s", message);
  return code;
}

/* ---- Element types: TensorFlow's DataType -------------------------------------------------- */

/* X(NAME, number, bits, class). Types under 8 bits are packed, first element in the low bits.
 * A bool is one byte, 0 or 1. Of the types with 0 bits, a STRING element is a TenonString, and
 * RESOURCE and VARIANT never reach a plugin. Nor does a type's _REF form, which is its number plus
 * TENON_DT_REF_OFFSET. */
#define TENON_DTYPES(X)                  \
  X(FLOAT, 1, 32, FLOATING)              \
  X(DOUBLE, 2, 64, FLOATING)             \
  X(INT32, 3, 32, SIGNED)                \
  X(UINT8, 4, 8, UNSIGNED)               \
  X(INT16, 5, 16, SIGNED)                \
  X(INT8, 6, 8, SIGNED)                  \
  X(STRING, 7, 0, OPAQUE)                \
  X(COMPLEX64, 8, 64, COMPLEX)           \
  X(INT64, 9, 64, SIGNED)                \
  X(BOOL, 10, 8, BOOLEAN)                \
  X(QINT8, 11, 8, QUANTIZED)             \
  X(QUINT8, 12, 8, QUANTIZED)            \
  X(QINT32, 13, 32, QUANTIZED)           \
  X(BFLOAT16, 14, 16, FLOATING)          \
  X(QINT16, 15, 16, QUANTIZED)           \
  X(QUINT16, 16, 16, QUANTIZED)          \
  X(UINT16, 17, 16, UNSIGNED)            \
  X(COMPLEX128, 18, 128, COMPLEX)        \
  X(HALF, 19, 16, FLOATING)              \
  X(RESOURCE, 20, 0, OPAQUE)             \
  X(VARIANT, 21, 0, OPAQUE)              \
  X(UINT32, 22, 32, UNSIGNED)            \
  X(UINT64, 23, 64, UNSIGNED)            \
  X(FLOAT8_E5M2, 24, 8, FLOATING)        \
  X(FLOAT8_E4M3FN, 25, 8, FLOATING)      \
  X(FLOAT8_E4M3FNUZ, 26, 8, FLOATING)    \
  X(FLOAT8_E4M3B11FNUZ, 27, 8, FLOATING) \
  X(FLOAT8_E5M2FNUZ, 28, 8, FLOATING)    \
  X(INT4, 29, 4, SIGNED)                 \
  X(UINT4, 30, 4, UNSIGNED)              \
  X(INT2, 31, 2, SIGNED)                 \
  X(UINT2, 32, 2, UNSIGNED)              \
  X(FLOAT4_E2M1FN, 33, 4, FLOATING)

typedef int32_t TenonDType;
#define TENON_DT_REF_OFFSET 100
#define TENON_ENUMERATOR(NAME, number, bits, kind) \
  TENON_DT_##NAME = (number), TENON_DT_##NAME##_REF = (number) + TENON_DT_REF_OFFSET,
enum { TENON_DT_INVALID = 0, TENON_DTYPES(TENON_ENUMERATOR) TENON_DT_COMPLEX = TENON_DT_COMPLEX64 };
#undef TENON_ENUMERATOR

/* Any bytes, in the host's storage. They outlive the run, so a kernel copies a string by copying
 * this struct, and a part of one by pointing into it. TenonCall has room for new ones. `data` may
 * be NULL if `size` is 0. Strings are offered only to devices that work on host memory. */
typedef struct TenonString {
  const char* data;
  size_t size;
} TenonString;

/* ---- Attributes: TensorFlow's TF_AttrType -------------------------------------------------- */

#define TENON_ATTR_TYPES(X) \
  X(STRING, 0)              \
  X(INT, 1)                 \
  X(FLOAT, 2)               \
  X(BOOL, 3)                \
  X(TYPE, 4)                \
  X(SHAPE, 5)               \
  X(TENSOR, 6)              \
  X(PLACEHOLDER, 7)         \
  X(FUNC, 8)

typedef int32_t TenonAttrType;
#define TENON_ENUMERATOR(NAME, number) TENON_ATTR_##NAME = (number),
enum { TENON_ATTR_TYPES(TENON_ENUMERATOR) };
#undef TENON_ENUMERATOR

/* Stands for a dimension, stride or SHAPE element that is not known before `bind`. */
#define TENON_UNKNOWN_DIM (-1)

/* A named, typed value: an attribute of a node, or a capability of a device. */
typedef struct TenonAttr {
  const char* name;
  TenonAttrType type;
  int32_t is_list;
  int64_t count;      /* of values; for a STRING, of its bytes before the closing NUL */
  const void* values; /* char for STRING; double for FLOAT; int64_t for INT, BOOL, TYPE, SHAPE */
} TenonAttr;

/* ---- Tensors and memory -------------------------------------------------------------------- */

/* The description of an operand. Its data arrives with each run, as a TenonMemory. */
typedef struct TenonTensor {
  size_t struct_size;
  TenonDType dtype;
  int32_t rank;
  const int64_t* dims;
  const int64_t* strides; /* in elements; dense and row-major, but see `strided_inputs` */
  int32_t is_constant;    /* the same values in every run that uses this prepared state */
  const void* constant;   /* those values in host memory, during `prepare`; see also TenonOp */
} TenonTensor;

/* A place in a device's memory: a handle from its `allocate`, and an offset in bytes. In host
 * memory the handle is an address, and the sum is aligned at least to the element's size. */
typedef struct TenonMemory {
  void* handle;
  size_t offset;
} TenonMemory;

/* The address of a place in host memory. */
static inline void* tenon_address(TenonMemory memory) {
  return memory.offset == 0 ? memory.handle : (char*)memory.handle + memory.offset;
}

/* ---- Loop programs -------------------------------------------------------------------------
 *
 * The host lowers elementwise, movement and reduction ops to one form: a nest of loops around a
 * list of scalar instructions. A device that registers a kernel for TENON_OP_LOOP gets them all,
 * one op in each program; if it advertises `xla`, it gets whole regions of the graph. Arithmetic on
 * the 16-bit floats arrives as casts around float32. tenon/plugin/expansions.h has Exp and its kin.
 *
 * Extents, offsets and strides are given as positions in the node's `loop_params`, which arrive
 * at `bind`; so one compiled program serves every shape. The first two params are always 0 and 1,
 * which tells a compiler what is broadcast and what is contiguous. */

#define TENON_OP_LOOP "Loop"

typedef int32_t TenonLoopParam;
enum { TENON_LOOP_ZERO = 0, TENON_LOOP_ONE = 1 };

/* Arithmetic, with the meaning of the op of the same name (docs/ops.md): X(NAME, Op, operands). */
#define TENON_LOOP_ARITHMETIC(X) \
  X(CAST, Cast, 1)               \
  X(NEG, Neg, 1)                 \
  X(ABS, Abs, 1)                 \
  X(SIGN, Sign, 1)               \
  X(NOT, Not, 1)                 \
  X(FLOOR, Floor, 1)             \
  X(CEIL, Ceil, 1)               \
  X(ROUND, Round, 1)             \
  X(SQRT, Sqrt, 1)               \
  X(EXP, Exp, 1)                 \
  X(LOG, Log, 1)                 \
  X(TANH, Tanh, 1)               \
  X(ERF, Erf, 1)                 \
  X(SIN, Sin, 1)                 \
  X(COS, Cos, 1)                 \
  X(ADD, Add, 2)                 \
  X(SUB, Sub, 2)                 \
  X(MUL, Mul, 2)                 \
  X(DIV, Div, 2)                 \
  X(REM, Rem, 2)                 \
  X(POW, Pow, 2)                 \
  X(MIN, Min, 2)                 \
  X(MAX, Max, 2)                 \
  X(AND, And, 2)                 \
  X(OR, Or, 2)                   \
  X(XOR, Xor, 2)                 \
  X(SHIFT_LEFT, ShiftLeft, 2)    \
  X(SHIFT_RIGHT, ShiftRight, 2)  \
  X(EQUAL, Equal, 2)             \
  X(LESS, Less, 2)               \
  X(LESS_EQUAL, LessEqual, 2)    \
  X(SELECT, Select, 3)

typedef int32_t TenonLoopOp;
#define TENON_ENUMERATOR(NAME, Op, operands) TENON_LOOP_##NAME,
enum {
  /* The value whose bytes are the low bytes of `immediate`. */
  TENON_LOOP_CONSTANT,
  /* The position of `access` itself, as an int64. */
  TENON_LOOP_POSITION,
  /* The element of input `immediate` at the position of `access` plus args[0], if that is given.
   * Outside the access's window nothing may be read, and the result does not matter. */
  TENON_LOOP_LOAD,
  /* With n = params[immediate] and stride = params[immediate + 1]: the int64 index args[0], plus n
   * if it is negative, times stride. An index outside [-n, n) is a fault, after which the program
   * must not use it. */
  TENON_LOOP_INDEX,
  /* args[0] combined over the row by the op `immediate` (ADD, MUL, MIN or MAX), in any order. Every
   * point of the row sees the result. An empty row gives the op's identity. */
  TENON_LOOP_REDUCE,
  /* Writes args[0] to output `immediate` at the position of `access`. */
  TENON_LOOP_STORE,
  /* As STORE, but once per row, even an empty one, of a value that does not vary along the row. */
  TENON_LOOP_STORE_ROW,
  /* args[0] inside the window of `access`, and args[1] outside. The other need not be computed. */
  TENON_LOOP_WINDOW,
  TENON_LOOP_BEFORE_ARITHMETIC = 31,
  TENON_LOOP_ARITHMETIC(TENON_ENUMERATOR)
};
#undef TENON_ENUMERATOR

/* A position that is linear in the loop counters: offset + the sum of strides[d] * counter[d]. */
typedef struct TenonLoopAccess {
  size_t struct_size;
  TenonLoopParam offset;
  const TenonLoopParam* strides; /* one per loop; their values may be negative */
  /* The window, begin[d] <= counter[d] < end[d] for each loop d. NULL where there is none. A loop
   * that it leaves open has the params TENON_LOOP_ZERO and the loop's own extent. */
  const TenonLoopParam* begin;
  const TenonLoopParam* end;
} TenonLoopAccess;

typedef struct TenonLoopInstruction {
  TenonLoopOp op;
  TenonDType dtype; /* of the result, or of what is stored */
  int32_t args[3];  /* earlier instructions; -1 where there is none */
  int32_t access;   /* a position in `accesses`; -1 where there is none */
  int64_t immediate;
} TenonLoopInstruction;

typedef struct TenonLoopProgram {
  size_t struct_size;
  int32_t rank;     /* the number of loops, outermost first; at least 1 */
  int32_t row_rank; /* the last `row_rank` loops make up a row; 0 exactly if nothing is reduced */
  const TenonLoopParam* extents;
  const TenonLoopInstruction* instructions;
  const TenonLoopAccess* const* accesses;
  int32_t num_instructions;
  int32_t num_accesses;
  int32_t num_params;
} TenonLoopProgram;

/* ---- Partitions -----------------------------------------------------------------------------
 *
 * A kernel for TENON_OP_GRAPH is a graph compiler; a device type may have one. Its `accept` is
 * asked about ordinary nodes, one at a time, each before it would be decomposed, unless another of
 * the device's kernels takes it. The host groups the accepted nodes into partitions, which never
 * depend on each other in a cycle. The other stages then get one node for each partition, with
 * `graph` set. Constant inputs are given to `prepare`, which is required, and never to `run`. */

#define TENON_OP_GRAPH "Graph"

typedef struct TenonGraphNode {
  size_t struct_size;
  const struct TenonNode* node;
  /* The number of each operand's value; -1 for an input that is absent. A reshape is no node: an
   * input may see its value under another shape. */
  const int32_t* inputs;
  const int32_t* outputs;
} TenonGraphNode;

typedef struct TenonGraph {
  size_t struct_size;
  const TenonGraphNode* const* nodes; /* each after those that it reads */
  int32_t num_nodes;
  int32_t num_values;     /* the partition's inputs are the first of them, in order */
  const int32_t* outputs; /* the value of each of the partition's outputs; no two are the same */
  /* For a cache. It differs if any op, attribute, type, connection or shape known so far does, also
   * between processes. It says which inputs are constant, but not what they hold. */
  const char* key;
} TenonGraph;

/* ---- Kernels -------------------------------------------------------------------------------- */

/* One use of an op. The host has checked it against the op's definition and inferred the outputs.
 * Every attribute of the op is present. */
typedef struct TenonNode {
  size_t struct_size;
  const char* op;
  const TenonTensor* const* inputs; /* an optional input that is absent is NULL */
  const TenonTensor* const* outputs;
  const TenonAttr* attrs;
  int32_t num_inputs;
  int32_t num_outputs;
  int32_t num_attrs;
  const TenonLoopProgram* loop; /* for TENON_OP_LOOP; otherwise NULL */
  const int64_t* loop_params;   /* from `bind` on */
  const TenonGraph* graph;      /* for TENON_OP_GRAPH; otherwise NULL */
} TenonNode;

/* The configuration of one run. A change of it binds the kernels again but does not prepare them
 * again, so only `bind` may let it decide a result. */
typedef struct TenonSettings {
  size_t struct_size;
  int32_t threads; /* the most host threads to use; 0 leaves it to the device */
  /* Whether float32 operands of a product may be rounded to TF32, which has 10 bits of mantissa.
   * Only ever set for a kernel with TENON_KERNEL_USES_TF32, on a device that advertises `tf32`. */
  int32_t tf32;
  /* Whether equal inputs must give equal bits. Only ever set on a device that advertises
   * `determinism`. A kernel that cannot promise it fails at `bind` with TENON_UNIMPLEMENTED. */
  int32_t deterministic;
  /* The user insists on generated code. A TENON_KERNEL_JIT kernel that cannot make any then fails
   * at `prepare`, rather than go on another way. It never changes for a program. */
  int32_t must_compile;
  /* BFLOAT16 or HALF if the user permits float32 work in that type; otherwise INVALID. A kernel
   * that uses it says so in TenonBound. Set from `prepare` on; it never changes for a program. */
  TenonDType precision;
} TenonSettings;

/* What each stage of a kernel is given. */
typedef struct TenonCall {
  size_t struct_size;
  const TenonNode* node;
  const TenonSettings* settings;
  void* user_data; /* of the TenonKernel */
  void* device;    /* from `open` */
  void* prepared;  /* from `prepare`; set for `bind` and `run` */
  /* The rest is set for `run` only. */
  void* bound; /* from `bind` */
  void* queue; /* from `create_queue` */
  const TenonMemory* inputs;
  const TenonMemory* outputs;
  TenonMemory scratch; /* the size that `bind` asked for, for this run alone */
  /* Queued work that meets a fault (an index out of range, an integer division by zero) writes
   * `fault_id` to this int32 in device memory. Set under TENON_KERNEL_REPORTS_FAULTS. */
  TenonMemory fault_word;
  int32_t fault_id;
  /* `allocate_string(string_store, size)` gives room for the bytes of a new TenonString, or NULL if
   * there is no memory. The host frees it. Any thread may call this until `run` returns. */
  char* (*allocate_string)(void* string_store, size_t size);
  void* string_store;
} TenonCall;

/* The result of `prepare`. The host zeroes it and sets struct_size. */
typedef struct TenonPrepared {
  size_t struct_size;
  void* state;
  void (*destroy)(void* state); /* optional; called after every bound state is gone */
  uint64_t copied_inputs; /* bit i: `state` holds constant input i, so `run` is not given it */
  /* Optional, for the user's debug dump: generated source or machine code, valid as long as
   * `state`, and the ending of a file name for it, such as "cu". */
  const char* code;
  size_t code_size;
  const char* code_format;
  /* Optional. Bit i: `restore` can write constant input i to host memory again, dense and equal to
   * the bit, so the host may free its own copy. Any thread may call it, also during a run. */
  uint64_t restorable_inputs;
  TenonCode (*restore)(const void* state, int32_t input, void* values, TenonError* error);
} TenonPrepared;

/* The result of `bind`. The host zeroes it and sets struct_size. */
typedef struct TenonBound {
  size_t struct_size;
  void* state;                  /* shared by concurrent runs, so `run` must not change it */
  void (*destroy)(void* state); /* optional */
  size_t scratch_size;
  /* For `tenon explain`; both optional, and valid as long as `state`. */
  const char* algorithm;
  const char* precision; /* the arithmetic used, if not the operands' own, such as "tf32" */
} TenonBound;

enum {
  /* The kernel copes with an input that has no elements. Without this flag it is never bound to
   * one. No kernel is bound or run when all its outputs are empty. */
  TENON_KERNEL_EMPTY_INPUTS = 1 << 0,
  /* The kernel uses `fault_word`. One that works at once can return its error instead. */
  TENON_KERNEL_REPORTS_FAULTS = 1 << 1,
  /* The kernel computes float32 in TF32 when the settings permit it. */
  TENON_KERNEL_USES_TF32 = 1 << 2,
  /* The kernel generates code where another of the device's could do without. It is not asked while
   * the user has compilation off, nor for constant work, which runs only once. */
  TENON_KERNEL_JIT = 1 << 3,
  /* A kernel of the host's whose work belongs there, such as a search in a table. Using it for a
   * model on another device is not fallback. Work on strings never is. */
  TENON_KERNEL_HOST_WORK = 1 << 4
};

typedef struct TenonKernel {
  size_t struct_size;
  /* One that this plugin has added. For an op that it has added, NULL stands for the host: CPU and
   * REFERENCE then run the kernel as their own, and other devices fall back to it. */
  const char* device_type;
  const char* op;   /* the core's (docs/ops.md), TENON_OP_LOOP, TENON_OP_GRAPH, or any plugin's */
  const char* name; /* for `tenon explain`; defaults to the op */
  /* The revision of the op that the kernel was written for; 0 means the first. The host offers it
   * no node that needs a later one. */
  int32_t revision;
  TenonDType dtype; /* of the first input, or without inputs of the output; INVALID means any */
  int32_t priority; /* among a device's kernels for one op, the highest is asked first */
  uint32_t flags;
  /* Bit i: the first output may be given the very memory of input i, when they match in type and
   * size and nothing else needs that input. A loop program is given it only where each point reads
   * the element that it then writes. */
  uint64_t overwritable_inputs;
  void* user_data;

  /* Only `run` is required. */

  /* Says whether the kernel can run the node, whatever its unknown dimensions turn out to be.
   * Declines with TENON_UNIMPLEMENTED and the reason. Must be quick and free of effects. */
  TenonCode (*accept)(const TenonCall* call, TenonError* error);
  /* Does the work that depends on constants alone, such as packing weights or compiling a loop
   * program. The state is shared by nodes that differ only in SHAPE attributes and in the
   * dimensions of operands that are not constant, so take those as hints. */
  TenonCode (*prepare)(const TenonCall* call, TenonPrepared* prepared, TenonError* error);
  /* Does the work that depends on dimensions, all of which are now known, and on the settings. */
  TenonCode (*bind)(const TenonCall* call, TenonBound* bound, TenonError* error);
  /* Computes the outputs, or queues work that will. */
  TenonCode (*run)(const TenonCall* call, TenonError* error);

  /* Bit i: input i may have gaps, as a decoder's cache with room to grow does. Its strides are
   * final from `bind` on; none is negative, and the last is 1. */
  uint64_t strided_inputs;
} TenonKernel;

/* ---- New ops -------------------------------------------------------------------------------- */

#define TENON_MAX_RANK 32

typedef struct TenonType {
  TenonDType dtype;
  int32_t rank;
  int64_t dims[TENON_MAX_RANK];
} TenonType;

/* An op without effects: equal inputs give equal outputs. */
typedef struct TenonOp {
  size_t struct_size;
  const char* name; /* with a domain, as an ONNX model calls it: "com.acme.Scale" */
  int32_t num_inputs;
  int32_t num_optional_inputs; /* how many of the last may be absent */
  int32_t num_outputs;
  int32_t num_attrs;
  /* With their defaults; one whose `values` is NULL is required. Each is a STRING, INT, FLOAT, BOOL
   * or TYPE, or a list of INT. */
  const TenonAttr* attrs;
  /* Checks the inputs and attributes of `node`, whose `outputs` is still NULL, and gives their
   * types.
   *
   * A dimension that is not yet known arrives as a negative number, the same for dimensions that
   * are surely equal. The answer is then a guess, and `infer` is asked again for each set of real
   * sizes. If it only copies such numbers, the guess holds and one program serves every size. */
  TenonCode (*infer)(const TenonNode* node, TenonType* outputs, TenonError* error);
  /* Bit i: input i is a short int64 tensor of sizes, which `infer` finds in its `constant`, written
   * as dimensions are. So a result whose size depends on data takes two ops: one that counts, and
   * one that is given the count. Its kernel must still check that the count is right. */
  uint64_t size_inputs;
} TenonOp;

/* ---- Devices -------------------------------------------------------------------------------- */

/* The result of `describe`. The host zeroes it, sets struct_size, and copies what it points to
 * before the next call.
 *
 * Capabilities with a common meaning; a BOOL that is left out is false:
 *   layout              STRING  "channels_last" (the default) or "channels_first": the only order
 *                               of axes in which the device is offered convolutions and pools
 *   tf32                BOOL    see TenonSettings
 *   determinism         BOOL    see TenonSettings
 *   xla                 BOOL    its loop kernel takes fused regions
 *   why_no_xla          STRING  for the user who asks for them in vain
 *   static_shapes       BOOL    all dimensions are known from `accept` on: the host makes a program
 *                               for each set of shapes
 *   needs_precision     STRING  "bfloat16" or "float16": it does all float32 work in that type, so
 *                               it cannot be used unless that is permitted, and `auto` passes it by
 *   assumes_finite      STRING  the ops or kernels, separated by commas, whose results may differ
 *                               where values are not finite
 *   gpu                 BOOL    the device also answers to the type GPU
 *   compute_capability  INT     a list: major and minor
 *   memory              INT     the size of its own memory, in bytes
 *   threads             INT     the most host threads that its kernels use. Runs that overlap
 *                               share them out, through TenonSettings */
typedef struct TenonDeviceInfo {
  size_t struct_size;
  const char* description;
  const TenonAttr* capabilities;
  int32_t num_capabilities;
  int32_t preference; /* `auto` takes the highest. REFERENCE has -100 and CPU 100 */
} TenonDeviceInfo;

typedef int32_t TenonCopyKind;
enum { TENON_COPY_TO_DEVICE, TENON_COPY_TO_HOST };

typedef struct TenonCopy {
  size_t struct_size;
  TenonCopyKind kind;
  void* host; /* the host leaves this memory alone until the queue has been waited for */
  TenonMemory device;
  size_t size;
} TenonCopy;

/* A kind of device. With a name alone it is one device that works at once on host memory. */
typedef struct TenonDeviceType {
  size_t struct_size;
  const char* name; /* capital letters, digits and '_', starting with a letter */
  void* user_data;

  /* Describes device `index`. Called for 0, 1, ... until it fails: with TENON_NOT_FOUND after the
   * last device, or with the reason why there is none. */
  TenonCode (*describe)(void* user_data, int32_t index, TenonDeviceInfo* info, TenonError* error);
  /* Called once, when a device is first used. `close` is not called at process exit. */
  TenonCode (*open)(void* user_data, int32_t index, void** device, TenonError* error);
  void (*close)(void* device);

  /* Memory of its own: all three functions or none. The host pools and subdivides allocations, at
   * offsets that are multiples of `alignment` (a power of two; at least 64 is used). */
  size_t alignment;
  TenonCode (*allocate)(void* device, size_t size, void** handle, TenonError* error);
  void (*free)(void* device, void* handle);
  TenonCode (*copy)(void* device, void* queue, const TenonCopy* copy, TenonError* error);

  /* Asynchronous work: all three functions or none. Copies and kernels on one queue take effect in
   * order, and all have done so when `wait` returns, even with an error. */
  TenonCode (*create_queue)(void* device, void** queue, TenonError* error);
  void (*destroy_queue)(void* device, void* queue);
  TenonCode (*wait)(void* device, void* queue, TenonError* error);

  /* Optional: the most that `describe` gives as a preference. Where another type has a device above
   * it, `auto` does not start this one's driver. */
  int32_t highest_preference;

  /* Optional: queues a copy between two places in the device's memory that do not overlap. With it,
   * tensors stay in that memory from one run to the next. */
  TenonCode (*copy_within)(void* device, void* queue, TenonMemory to, TenonMemory from, size_t size,
                           TenonError* error);

  /* Sharing such tensors with other libraries: both members or none. A handle must then be the
   * address that those know, and a device's index its DLPack id. `wait_for_all` returns when all
   * that anyone in the process has queued on the device has taken effect. */
  TenonCode (*wait_for_all)(void* device, TenonError* error);
  int32_t dlpack_type; /* a DLDeviceType */

  /* Replay: all four functions or none. From `begin_recording` to `end_recording`, which one thread
   * calls, the host only runs kernels on the queue, and their work is noted instead of done.
   * `replay` queues that work again, on the same queue. The kernels have run before, and their
   * states and memory last as long as it is replayed. If anything fails, the host ends a recording
   * that has begun and runs the kernels as usual, so `begin_recording` may simply decline. */
  TenonCode (*begin_recording)(void* device, void* queue, TenonError* error);
  TenonCode (*end_recording)(void* device, void* queue, void** recording, TenonError* error);
  TenonCode (*replay)(void* device, void* queue, void* recording, TenonError* error);
  void (*destroy_recording)(void* device, void* recording);

  /* Optional: the calling thread has ended a run, and no other is expected soon. Host threads that
   * spin while they wait for its next kernel should stop. The device need not have been opened. */
  void (*rest)(void* user_data);
} TenonDeviceType;

/* ---- Registration --------------------------------------------------------------------------- */

typedef struct TenonPluginInfo {
  size_t struct_size;
  int32_t abi_major;        /* TENON_ABI_MAJOR */
  int32_t oldest_abi_minor; /* of the oldest host that has all the plugin needs */
  const char* name;         /* unique in the process */
  const char* version;      /* optional */
  const char* libraries;    /* optional: what it runs on, such as "oneDNN 3.1.1" */
  /* Optional. Takes the user's option `NAME.key=value`, at any time; an unknown key or a bad value
   * is TENON_INVALID_ARGUMENT. The host then asks for the devices' capabilities again, and binds
   * the kernels again. */
  TenonCode (*set_option)(const char* key, const char* value, TenonError* error);
} TenonPluginInfo;

/* The host copies what these functions are given. It keeps the first mistake, and registers either
 * all of the plugin or nothing, so there are no results to check. */
typedef struct TenonHost {
  size_t struct_size;
  int32_t abi_major;
  int32_t abi_minor;
  void* self;
  /* The first call, made once. */
  void (*declare_plugin)(const struct TenonHost* host, const TenonPluginInfo* info);
  void (*add_device_type)(const struct TenonHost* host, const TenonDeviceType* type);
  void (*add_kernel)(const struct TenonHost* host, const TenonKernel* kernel);
  void (*add_op)(const struct TenonHost* host, const TenonOp* op);
} TenonHost;

/* The entry point. */
#define TENON_PLUGIN_ENTRY_NAME "tenon_plugin_init"
__attribute__((visibility("default"))) TenonCode tenon_plugin_init(const TenonHost* host,
                                                                   TenonError* error);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif /* TENON_PLUGIN_H_ */
