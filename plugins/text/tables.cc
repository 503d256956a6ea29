// From strings and integers to positions: by a table of keys, by a hash, or by a table of n-grams.
#include <farmhash.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "plugins/text/definitions.h"

namespace tenon::text {
namespace {

constexpr int64_t kAbsent = -1;

// The position of each key. Of equal keys the last counts.
class Keys {
 public:
  Keys(const Operand& keys, const void* data) {
    if (keys.dtype() == TENON_DT_INT64) {
      integers_.reserve(keys.size());
      for (int64_t i = 0; i < keys.size(); ++i) integers_[static_cast<const int64_t*>(data)[i]] = i;
      return;
    }
    const std::span texts(static_cast<const TenonString*>(data), keys.size());
    for (const TenonString text : texts) bytes_ += view(text);
    strings_.reserve(texts.size());
    size_t start = 0;
    for (int64_t i = 0; i < keys.size(); start += texts[i++].size)
      strings_[std::string_view(bytes_).substr(start, texts[i].size)] = i;
  }
  Keys(const Keys&) = delete;
  Keys& operator=(const Keys&) = delete;

  int64_t position(int64_t key) const { return position_in(integers_, key); }
  int64_t position(std::string_view key) const { return position_in(strings_, key); }

 private:
  template <typename Key>
  static int64_t position_in(const std::unordered_map<Key, int64_t>& map, Key key) {
    const auto found = map.find(key);
    return found != map.end() ? found->second : kAbsent;
  }

  std::string bytes_;  // which `strings_` points into
  std::unordered_map<std::string_view, int64_t> strings_;
  std::unordered_map<int64_t, int64_t> integers_;
};

void infer_find(const Node& node, Outputs outputs) {
  const Operand keys = expect(node, 1, {TENON_DT_STRING, TENON_DT_INT64}, 1);
  outputs[0] = shaped(TENON_DT_INT64, expect(node, 0, {keys.dtype()}).dims());
}

void find(const Call& call, const Keys& keys) {
  if (call.input(0).dtype() == TENON_DT_STRING)
    return map_strings(call, [&](std::string_view text) { return keys.position(text); });
  std::ranges::transform(elements<int64_t>(call.input(0)), call.output().data<int64_t>(),
                         [&](int64_t key) { return keys.position(key); });
}

void infer_hash(const Node& node, Outputs outputs) {
  infer_map<TENON_DT_INT64>(node, outputs);
  if (node.integer("buckets") < 1) invalid("there must be at least one bucket");
}

void hash(const Call& call) {
  const auto buckets = static_cast<uint64_t>(call.integer("buckets"));
  map_strings(call, [&](std::string_view text) {
    return static_cast<int64_t>(util::Fingerprint64(text.data(), text.size()) % buckets);
  });
}

// A tree of n-grams, from rows that each hold a column and then tokens, up to the first negative.
class Grams {
 public:
  struct Branch {
    std::map<int64_t, size_t> children;
    int64_t column = kAbsent;
  };

  Grams(const Operand& table, const void* data) : branches_(1) {
    for (int64_t row = 0; row < table.dim(0); ++row) {
      const std::span entry(static_cast<const int64_t*>(data) + row * table.dim(1), table.dim(1));
      size_t branch = 0;
      for (const int64_t token : entry.subspan(1)) {
        if (token < 0) break;
        branch = branches_[branch].children.try_emplace(token, branches_.size()).first->second;
        if (branch == branches_.size()) branches_.emplace_back();
      }
      branches_[branch].column = entry[0];
    }
  }

  const Branch* root() const { return branches_.data(); }
  // Null if no n-gram goes on so.
  const Branch* child(const Branch& branch, int64_t token) const {
    const auto found = branch.children.find(token);
    return found != branch.children.end() ? &branches_[found->second] : nullptr;
  }

 private:
  std::vector<Branch> branches_;
};

void infer_tally(const Node& node, Outputs outputs) {
  const Operand tokens = expect(node, 0, {TENON_DT_INT64}, 2);
  if (expect(node, 1, {TENON_DT_INT64}, 2).dim(1) < 1) invalid("the table has no columns");
  if (node.integer("columns") < 0 || node.integer("max_skip") < 0)
    invalid("columns and max_skip must not be negative");
  outputs[0] = shaped(TENON_DT_FLOAT, std::array{tokens.dim(0), node.integer("columns")});
}

void tally_row(std::span<const int64_t> tokens, const Grams& grams, int64_t max_skip,
               std::span<float> counts) {
  const int64_t length = std::ssize(tokens);
  for (int64_t step = 1; step <= std::min(max_skip, length) + 1; ++step) {
    for (int64_t start = 0; start < length; ++start) {
      const Grams::Branch* branch = grams.root();
      for (int64_t i = start; i < length; i += step) {
        branch = grams.child(*branch, tokens[i]);
        if (branch == nullptr) break;
        // A single token is the same at every step.
        if (branch->column < 0 || (i == start && step > 1)) continue;
        if (branch->column >= std::ssize(counts))
          plugin::fail_index(branch->column, std::ssize(counts));
        ++counts[branch->column];
      }
    }
  }
}

void tally(const Call& call, const Grams& grams) {
  const std::span<float> counts = elements<float>(call.output());
  std::ranges::fill(counts, 0.0F);
  const int64_t length = call.input(0).dim(1);
  const int64_t columns = call.output().dim(1);
  for (int64_t row = 0; row < call.output().dim(0); ++row) {
    tally_row(elements<int64_t>(call.input(0)).subspan(row * length, length), grams,
              call.integer("max_skip"), counts.subspan(row * columns, columns));
  }
}

}  // namespace

void add_table_ops(Registrar& registrar) {
  define<infer_find, Indexed<Keys, find>>(registrar, {.name = "tenon.text.Find", .num_inputs = 2});
  define<infer_hash, hash>(registrar,
                           {.name = "tenon.text.Hash", .attrs = {{"buckets", TENON_ATTR_INT}}});
  define<infer_tally, Indexed<Grams, tally>>(
      registrar, {.name = "tenon.text.Tally",
                  .num_inputs = 2,
                  .attrs = {{"columns", TENON_ATTR_INT}, {"max_skip", TENON_ATTR_INT}}});
}

}  // namespace tenon::text
