/* A plugin in C99 that knows only the kept header. It has options, capabilities, memory of its own,
 * a queue, a kernel with every stage, a loop kernel and the fault word, so that a change in how the
 * host uses any of them shows. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

static int64_t level = 0;
static int the_device;
static int the_queue;

/* ---- The device */

static TenonCode set_option(const char* key, const char* value, TenonError* error) {
  if (strcmp(key, "level") != 0) return tenon_fail(error, TENON_INVALID_ARGUMENT, "only level");
  level = strtol(value, NULL, 10);
  return TENON_OK;
}

static TenonCode describe(void* user_data, int32_t index, TenonDeviceInfo* info,
                          TenonError* error) {
  static const TenonAttr capability = {"level", TENON_ATTR_INT, 0, 1, &level};
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one device");
  info->description = user_data;
  info->capabilities = &capability;
  info->num_capabilities = 1;
  info->preference = 1;
  return TENON_OK;
}

static TenonCode open_device(void* user_data, int32_t index, void** device, TenonError* error) {
  (void)user_data, (void)index, (void)error;
  *device = &the_device;
  return TENON_OK;
}

/* A handle is not the address of the data, so the host cannot take it for host memory. */
static TenonCode allocate(void* device, size_t size, void** handle, TenonError* error) {
  (void)device;
  *handle = malloc(size + 16);
  return *handle != NULL ? TENON_OK : tenon_fail(error, TENON_RESOURCE_EXHAUSTED, "no memory");
}

static void* address(TenonMemory memory) { return (char*)memory.handle + 16 + memory.offset; }

static void release(void* device, void* handle) {
  (void)device;
  free(handle);
}

static TenonCode create_queue(void* device, void** queue, TenonError* error) {
  (void)device, (void)error;
  *queue = &the_queue;
  return TENON_OK;
}

static void destroy_queue(void* device, void* queue) { (void)device, (void)queue; }

static TenonCode expect_own(void* device, void* queue, TenonError* error) {
  if (device == &the_device && queue == &the_queue) return TENON_OK;
  return tenon_fail(error, TENON_INTERNAL, "not the device and queue that were made");
}

static TenonCode copy(void* device, void* queue, const TenonCopy* job, TenonError* error) {
  if (job->kind == TENON_COPY_TO_DEVICE) memcpy(address(job->device), job->host, job->size);
  if (job->kind == TENON_COPY_TO_HOST) memcpy(job->host, address(job->device), job->size);
  return expect_own(device, queue, error);
}

/* ---- A matrix times a constant one */

static TenonCode accept_matmul(const TenonCall* call, TenonError* error) {
  const TenonNode* node = call->node;
  int plain = node->inputs[0]->rank == 2 && node->inputs[1]->rank == 2;
  for (int i = 0; i < node->num_attrs; ++i) {
    const TenonAttr* attr = &node->attrs[i];
    if (attr->type == TENON_ATTR_BOOL && *(const int64_t*)attr->values != 0) plain = 0;
  }
  if (plain && node->inputs[1]->is_constant) return TENON_OK;
  return tenon_fail(error, TENON_UNIMPLEMENTED, "only a matrix times a constant one");
}

static TenonCode prepare_matmul(const TenonCall* call, TenonPrepared* prepared, TenonError* error) {
  const TenonTensor* weights = call->node->inputs[1];
  const size_t size = (size_t)(weights->dims[0] * weights->strides[0]) * sizeof(float);
  prepared->state = malloc(size);
  if (prepared->state == NULL) return tenon_fail(error, TENON_RESOURCE_EXHAUSTED, "no memory");
  memcpy(prepared->state, weights->constant, size);
  prepared->destroy = free;
  prepared->copied_inputs = 1 << 1;
  return TENON_OK;
}

static TenonCode bind_matmul(const TenonCall* call, TenonBound* bound, TenonError* error) {
  (void)error;
  bound->state = call->prepared;
  bound->scratch_size = (size_t)call->node->outputs[0]->dims[1] * sizeof(float);
  bound->algorithm = call->settings->threads == 1 ? "rows on one thread" : "rows";
  return TENON_OK;
}

static TenonCode run_matmul(const TenonCall* call, TenonError* error) {
  const int64_t depth = call->node->inputs[0]->dims[1];
  const int64_t columns = call->node->outputs[0]->dims[1];
  const float* x = address(call->inputs[0]);
  const float* weights = call->bound;
  float* y = address(call->outputs[0]);
  float* row = address(call->scratch);
  for (int64_t i = 0; i < call->node->outputs[0]->dims[0]; ++i) {
    memset(row, 0, (size_t)columns * sizeof(float));
    for (int64_t k = 0; k < depth * columns; ++k)
      row[k % columns] += x[i * depth + k / columns] * weights[k];
    memcpy(y + i * columns, row, (size_t)columns * sizeof(float));
  }
  return expect_own(call->device, call->queue, error);
}

/* ---- Loop programs that add, multiply and gather float32 by int64 */

enum { MAX_INSTRUCTIONS = 16 };

typedef union Register {
  float real;
  int64_t whole;
} Register;

static TenonCode accept_loop(const TenonCall* call, TenonError* error) {
  const TenonLoopProgram* loop = call->node->loop;
  int known = loop->num_instructions <= MAX_INSTRUCTIONS;
  for (int i = 0; i < loop->num_instructions; ++i) {
    const TenonLoopInstruction* it = &loop->instructions[i];
    const int reads = it->op == TENON_LOOP_LOAD || it->op == TENON_LOOP_INDEX;
    const int other = it->op == TENON_LOOP_CONSTANT || it->op == TENON_LOOP_STORE ||
                      it->op == TENON_LOOP_ADD || it->op == TENON_LOOP_MUL;
    known &= it->dtype == TENON_DT_FLOAT ? reads || other : reads && it->dtype == TENON_DT_INT64;
  }
  return known ? TENON_OK : tenon_fail(error, TENON_UNIMPLEMENTED, "too hard");
}

static int64_t position(const TenonNode* node, int32_t access, int64_t point) {
  const int64_t* params = node->loop_params;
  int64_t result = params[node->loop->accesses[access]->offset];
  for (int d = node->loop->rank - 1; d >= 0; --d) {
    const int64_t extent = params[node->loop->extents[d]];
    result += point % extent * params[node->loop->accesses[access]->strides[d]];
    point /= extent;
  }
  return result;
}

static void run_point(const TenonCall* call, int64_t point) {
  const TenonNode* node = call->node;
  Register values[MAX_INSTRUCTIONS];
  for (int i = 0; i < node->loop->num_instructions; ++i) {
    const TenonLoopInstruction* it = &node->loop->instructions[i];
    const Register zero = {.whole = 0};
    const Register a = it->args[0] >= 0 ? values[it->args[0]] : zero;
    const size_t size = it->dtype == TENON_DT_FLOAT ? sizeof(float) : sizeof(int64_t);
    const int64_t at = it->access >= 0 ? position(node, it->access, point) : 0;
    values[i].whole = it->immediate;
    if (it->op == TENON_LOOP_ADD) values[i].real = a.real + values[it->args[1]].real;
    if (it->op == TENON_LOOP_MUL) values[i].real = a.real * values[it->args[1]].real;
    if (it->op == TENON_LOOP_LOAD)
      memcpy(&values[i], (char*)address(call->inputs[it->immediate]) + (at + a.whole) * size, size);
    if (it->op == TENON_LOOP_STORE) ((float*)address(call->outputs[it->immediate]))[at] = a.real;
    if (it->op == TENON_LOOP_INDEX) {
      const int64_t n = node->loop_params[it->immediate];
      if (a.whole < -n || a.whole >= n) {
        *(int32_t*)address(call->fault_word) = call->fault_id;
        return;
      }
      values[i].whole = (a.whole + n) % n * node->loop_params[it->immediate + 1];
    }
  }
}

static TenonCode run_loop(const TenonCall* call, TenonError* error) {
  const TenonNode* node = call->node;
  int64_t points = 1;
  for (int d = 0; d < node->loop->rank; ++d) points *= node->loop_params[node->loop->extents[d]];
  for (int64_t point = 0; point < points; ++point) run_point(call, point);
  return expect_own(call->device, call->queue, error);
}

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  static char description[] = "from the kept header";
  const TenonPluginInfo info = {.struct_size = sizeof info,
                                .abi_major = TENON_ABI_MAJOR,
                                .name = "kept",
                                .version = "1.2",
                                .libraries = "libc",
                                .set_option = set_option};
  const TenonDeviceType type = {.struct_size = sizeof type,
                                .name = "KEPT",
                                .user_data = description,
                                .describe = describe,
                                .open = open_device,
                                .alignment = 128,
                                .allocate = allocate,
                                .free = release,
                                .copy = copy,
                                .create_queue = create_queue,
                                .destroy_queue = destroy_queue,
                                .wait = expect_own};
  const TenonKernel matmul = {.struct_size = sizeof matmul,
                              .device_type = "KEPT",
                              .op = "MatMul",
                              .name = "kept_matmul",
                              .dtype = TENON_DT_FLOAT,
                              .accept = accept_matmul,
                              .prepare = prepare_matmul,
                              .bind = bind_matmul,
                              .run = run_matmul};
  const TenonKernel loop = {.struct_size = sizeof loop,
                            .device_type = "KEPT",
                            .op = TENON_OP_LOOP,
                            .name = "kept_loop",
                            .flags = TENON_KERNEL_REPORTS_FAULTS,
                            .accept = accept_loop,
                            .run = run_loop};
  (void)error;
  host->declare_plugin(host, &info);
  host->add_device_type(host, &type);
  host->add_kernel(host, &matmul);
  host->add_kernel(host, &loop);
  return TENON_OK;
}
