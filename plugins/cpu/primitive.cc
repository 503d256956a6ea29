#include "plugins/cpu/primitive.h"

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "plugins/cpu/denormals.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr size_t kCacheLine = 64;

// All that a kernel is told about the node when it is bound, as bytes.
std::string key_of(const Call& call, const Sizes& variant) {
  std::string key(call.op());
  const auto append = [&](const void* data, int64_t size) {
    key.append(reinterpret_cast<const char*>(&size), sizeof size);
    if (size > 0) key.append(static_cast<const char*>(data), size);
  };
  const int threads = thread_count(call);
  append(&threads, sizeof threads);
  append(variant.data(), std::ssize(variant) * sizeof(int64_t));
  for (int i = 0; i < call.num_inputs(); ++i) {
    const Operand input = call.input(i);
    append(input ? input.dims().data() : nullptr, input ? input.dims().size_bytes() : -1);
  }
  for (const TenonAttr& attr : std::span(call.node().attrs, call.node().num_attrs)) {
    append(attr.values, attr.count * (attr.type == TENON_ATTR_STRING ? 1 : sizeof(int64_t)));
  }
  return key;
}

}  // namespace

Primitive::Primitive(const dnnl::primitive_desc& description)
    : state_(std::make_shared<State>(State{
          description, dnnl::primitive(description),
          (description.scratchpad_desc().get_size() + kCacheLine - 1) / kCacheLine * kCacheLine})) {
}

Primitive Primitive::shared(const Call& call, const std::function<dnnl::primitive_desc()>& describe,
                            const Sizes& variant) {
  // It keeps nothing alive, so the host's caps on its bindings hold for it too.
  struct Table {
    std::mutex mutex;
    std::unordered_map<std::string, std::weak_ptr<const State>> states;
    size_t size_after_sweep = 0;
  };
  static auto* const table = new Table;

  const std::string key = key_of(call, variant);
  std::unique_lock lock(table->mutex);
  if (std::shared_ptr<const State> state = table->states[key].lock())
    return Primitive(std::move(state));
  lock.unlock();
  const ThreadScope threads(call);
  Primitive fresh(describe());
  lock.lock();
  table->states[key] = fresh.state_;
  if (table->states.size() > 2 * table->size_after_sweep) {
    std::erase_if(table->states, [](const auto& entry) { return entry.second.expired(); });
    table->size_after_sweep = table->states.size();
  }
  return fresh;
}

void Primitive::run(const Call& call, Arguments arguments) const {
  const ThreadScope threads(call);
  std::unordered_map<int, dnnl::memory> memories;
  const auto add = [&](int number, const void* data) {
    memories.emplace(number, wrap(description().query_md(dnnl::query::exec_arg_md, number), data));
  };
  for (const auto& [number, data] : arguments) {
    if (data != nullptr) add(number, data);
  }
  if (state_->scratch_size > 0) add(DNNL_ARG_SCRATCHPAD, call.scratch());
  std::optional<FlushDenormals> flushing;
  if (memories.contains(DNNL_ARG_WEIGHTS)) flushing.emplace(call);
  dnnl::stream stream(engine());
  state_->primitive.execute(stream, memories);
  stream.wait();
}

}  // namespace tenon::cpu
