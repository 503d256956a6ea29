// A device for `tenon compare` to find fault with. It has float32 MatMul, alone and with a bias,
// and interprets simple elementwise loop programs. `suspect.fault=NAME` switches one fault on.
#include <bit>
#include <cmath>
#include <string>
#include <vector>

#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/registrar.h"

namespace {

using tenon::plugin::Call;
using tenon::plugin::decline;

std::string fault;
int kernels_since_wait = 0;
int tanh_runs = 0;

void accept_matmul(const Call& call) {
  const bool fused = call.op() == "FusedMatMul";
  if (call.input(1).rank() != 2 || call.flag("transpose_a") || call.flag("transpose_b") ||
      (fused && (call.input(3) || !call.text("activation").empty()))) {
    decline("only rows times a plain matrix, plus a bias");
  }
}

void run_matmul(const Call& call) {
  const int64_t depth = call.input(1).dim(0);
  const int64_t columns = call.input(1).dim(1);
  const bool adds_bias = call.input(2) && fault != "bias";
  for (int64_t i = 0; i < call.output().size(); ++i) {
    float sum = adds_bias ? call.input(2).data<float>()[i % columns] : 0;
    for (int64_t k = fault == "depth" ? 1 : 0; k < depth; ++k) {
      sum += call.input(0).data<float>()[i / columns * depth + k] *
             call.input(1).data<float>()[k * columns + i % columns];
    }
    call.output().data<float>()[i] = sum;
  }
}

std::span<const TenonLoopInstruction> instructions(const Call& call) {
  return {call.node().loop->instructions, static_cast<size_t>(call.node().loop->num_instructions)};
}

void accept_loop(const Call& call) {
  for (const TenonLoopInstruction& it : instructions(call)) {
    const bool known = it.op == TENON_LOOP_CONSTANT || it.op == TENON_LOOP_STORE ||
                       (it.op == TENON_LOOP_LOAD && it.args[0] < 0) || it.op == TENON_LOOP_CAST ||
                       it.op == TENON_LOOP_NEG || it.op == TENON_LOOP_EXP ||
                       it.op == TENON_LOOP_TANH || it.op == TENON_LOOP_ADD ||
                       it.op == TENON_LOOP_MUL;
    const bool reads_bfloat16 = it.op == TENON_LOOP_LOAD && it.dtype == TENON_DT_BFLOAT16;
    if (!known || (it.dtype != TENON_DT_FLOAT && !reads_bfloat16)) decline("too hard");
  }
}

int64_t position(const Call& call, int access, int64_t point) {
  const TenonLoopProgram& loop = *call.node().loop;
  const int64_t* params = call.node().loop_params;
  int64_t result = params[loop.accesses[access]->offset];
  for (int d = loop.rank; d-- > 0; point /= params[loop.extents[d]])
    result += point % params[loop.extents[d]] * params[loop.accesses[access]->strides[d]];
  return result;
}

float load(const Call& call, const TenonLoopInstruction& it, int64_t point) {
  const int64_t at = position(call, it.access, point);
  if (it.dtype == TENON_DT_FLOAT) return call.input(it.immediate).data<float>()[at];
  const int shift = fault == "widening" ? 15 : 16;
  return std::bit_cast<float>(uint32_t{call.input(it.immediate).data<uint16_t>()[at]} << shift);
}

float faulty_tanh(const Call& call, float x, bool is_last) {
  if (fault == "tail" && is_last) return x;
  if (fault == "nan" && is_last) return NAN;
  if (fault == "once" && tanh_runs++ == 0) return x;
  if (fault == "in_place" && call.input(0).data() == call.output().data()) return x;
  if (fault == "order" && kernels_since_wait > 1) return x;
  return std::tanh(x) * (fault == "slightly" ? 1.00005F : 1);
}

void run_loop(const Call& call) {
  ++kernels_since_wait;
  const auto program = instructions(call);
  int64_t points = 1;
  for (int d = 0; d < call.node().loop->rank; ++d)
    points *= call.node().loop_params[call.node().loop->extents[d]];
  std::vector<float> values(program.size());
  for (int64_t point = 0; point < points; ++point) {
    for (size_t i = 0; i < program.size(); ++i) {
      const TenonLoopInstruction& it = program[i];
      const float a = it.args[0] >= 0 ? values[it.args[0]] : 0;
      float& result = values[i] = a;
      if (it.op == TENON_LOOP_CONSTANT) result = std::bit_cast<float>(uint32_t(it.immediate));
      if (it.op == TENON_LOOP_LOAD) result = load(call, it, point);
      if (it.op == TENON_LOOP_EXP) result = std::exp(a);
      if (it.op == TENON_LOOP_TANH) result = faulty_tanh(call, a, point == points - 1);
      if (it.op == TENON_LOOP_ADD) result = a + values[it.args[1]];
      if (it.op == TENON_LOOP_MUL) result = a * values[it.args[1]];
      if (it.op == TENON_LOOP_NEG)
        result = fault == "neg_of_exp" && program[it.args[0]].op == TENON_LOOP_EXP ? a : -a;
      if (it.op == TENON_LOOP_STORE)
        call.output(it.immediate).data<float>()[position(call, it.access, point)] = a;
    }
  }
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one device");
  tenon::plugin::Capabilities().flag("xla", true).describe("wrong on request", info);
  return TENON_OK;
}

TenonCode set_option(const char* /*key*/, const char* value, TenonError* /*error*/) {
  fault = value;
  return TENON_OK;
}

TenonCode wait(void* /*device*/, void* /*queue*/, TenonError* /*error*/) {
  kernels_since_wait = 0;
  return TENON_OK;
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] {
    tenon::plugin::Registrar registrar(host, {.name = "suspect", .set_option = set_option});
    registrar.add_device_type(
        {.name = "SUSPECT",
         .describe = describe,
         .create_queue = [](void*, void**, TenonError*) -> TenonCode { return TENON_OK; },
         .destroy_queue = [](void*, void*) {},
         .wait = wait});
    for (const char* op : {"MatMul", "FusedMatMul"})
      registrar.add_function<run_matmul, accept_matmul>({.op = op, .dtype = TENON_DT_FLOAT});
    registrar.add_function<run_loop, accept_loop>({.op = TENON_OP_LOOP, .overwritable_inputs = 1});
  });
}
