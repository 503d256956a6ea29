#include "frontends/tensorflow/session.h"

#include <mutex>
#include <optional>

#include "core/fork_guard.h"
#include "core/runtime/lru_cache.h"
#include "frontends/tensorflow/part_source.h"
#include "frontends/tensorflow/restorer.h"

namespace tenon::tensorflow {

class Session::Impl {
 public:
  Impl(std::shared_ptr<const GraphDef> graph, ModelOptions options)
      : linker_(std::make_unique<Linker>(std::move(graph))), options_(std::move(options)) {}

  void confine_to(const std::string& model_path) { resources_->folder.emplace(model_path); }

  void load(const SavedModel& model) {
    confine_to(cat(model.folder, "/", kSavedModelFile));
    assets_ = model.assets;
    restorer_.emplace(model, *linker_);
    if (model.init_op.empty()) return;
    const auto run_init = [&] {
      const auto init = source({.targets = {model.init_op}}, true);
      if (init->signature().op_counts.size() == init->signature().op_counts.count("NoOp")) return;
      check(unwrap(Model::create(init, {.device = "CPU", .fallback = Fallback::kAllow}))
                .run({})
                .status());
    };
    with_context([] { return "the init op"; }, run_init);
  }

  void extend(std::shared_ptr<const GraphDef> graph) {
    const std::lock_guard lock(mutex_);
    linker_ = std::make_unique<Linker>(std::move(graph));
  }

  std::shared_ptr<const PartSource> source(const Query& query, bool runs_once = false) {
    const std::lock_guard lock(mutex_);
    Part part(*linker_, query, assets_);
    part.check_supported();
    for (const NodeDef* node : part.leaves) {
      if (const auto* value = node->find<TensorProto>("value")) {
        with_context([&] { return describe(*node); }, [&] { value->get(); });
      } else if (restorer_) {
        restorer_->restore(*node, resources_);
      }
    }
    part.signature.metadata = query.metadata;
    return std::make_shared<PartSource>(std::move(part), resources_, unsteady_, runs_once);
  }

  Model model_for(const Strings& feeds, const std::vector<Tensor>& values, const Strings& fetches,
                  const Strings& targets) {
    if (feeds.size() != values.size()) invalid("there must be one value for each feed");
    Ints ranks;
    for (const Tensor& value : values) {
      if (!value) invalid("a feed has no value");
      ranks.insert(ranks.end(), {as_datatype_enum(value.dtype()), value.rank()});
    }
    const Key key = {feeds, ranks, fetches, targets};
    if (const std::shared_ptr<const Prepared> known = models_.find(key)) {
      const std::lock_guard lock(mutex_);
      if (known->source->is_current(unsteady_)) return known->model;
      models_.erase(key);
    }
    Query query{.targets = targets};
    for (size_t i = 0; i < feeds.size(); ++i) query.feeds.push_back(feed(feeds[i], values[i]));
    for (const std::string& name : fetches) query.fetches.push_back({{name}, name});
    const std::shared_ptr<const PartSource> made = source(query);
    Model model = unwrap(Model::create(made, made->completed(options_)));
    models_.insert(key, std::make_shared<Prepared>(Prepared{made, model}), kBytesPerModel);
    return model;
  }

 private:
  using Key = std::tuple<Strings, Ints, Strings, Strings>;
  struct Prepared {
    std::shared_ptr<const PartSource> source;
    Model model;
  };
  // What the cache charges, so that it holds 64.
  static constexpr size_t kBytesPerModel = size_t{4} << 20;

  // A value of another rank than its Placeholder declares is left for the ops to judge.
  TensorInfo feed(const std::string& name, const Tensor& value) {
    const std::lock_guard lock(mutex_);
    const NodeDef& node = linker_->nodes().at(Reference(name).node);
    const auto* dtype = node.op.starts_with("Placeholder") ? node.find<DType>("dtype") : nullptr;
    const auto* shape = dtype != nullptr ? node.find<PartialShape>("shape") : nullptr;
    const bool has_rank =
        shape != nullptr && shape->dims && std::ssize(*shape->dims) == value.rank();
    return {to_spec(name, dtype != nullptr ? *dtype : value.dtype(),
                    has_rank ? *shape : PartialShape{Ints(value.rank(), -1)}),
            name};
  }

  std::mutex mutex_;  // for all but the models
  std::unique_ptr<Linker> linker_;
  ModelOptions options_;
  std::shared_ptr<Resources> resources_ = std::make_shared<Resources>();
  std::map<std::string, std::string> assets_;
  std::optional<Restorer> restorer_;
  // The variables that one query has assigned after another took them as constants.
  std::set<const Variable*> unsteady_;
  LruCache<Key, const Prepared> models_;
};

Session::Session(std::shared_ptr<const GraphDef> graph, ModelOptions options)
    : impl_(std::make_unique<Impl>(std::move(graph), std::move(options))) {}

Session::Session(const SavedModel& model, ModelOptions options)
    : Session(model.graph, std::move(options)) {
  impl_->load(model);
}

Session::~Session() = default;

void Session::confine_to(const std::string& model_path) { impl_->confine_to(model_path); }

void Session::extend(std::shared_ptr<const GraphDef> graph) { impl_->extend(std::move(graph)); }

std::vector<Tensor> Session::run(const Strings& feeds, const std::vector<Tensor>& values,
                                 const Strings& fetches, const Strings& targets) {
  const ForkGuard guard;
  return unwrap(impl_->model_for(feeds, values, fetches, targets).run_in_order(values));
}

std::shared_ptr<const Source> Session::source(const Query& query) { return impl_->source(query); }

}  // namespace tenon::tensorflow
