// Lookup tables. They are filled before the model runs, so a search takes their keys and values as
// constants, and its kernel builds the hash table once.
#include <mutex>
#include <unordered_map>

#include "frontends/tensorflow/rules.h"
#include "frontends/tensorflow/scope.h"
#include "frontends/tensorflow/vocabulary_file.h"
#include "frontends/text_ops.h"

namespace tenon::tensorflow {
namespace {

// Each element of a vector, as bytes that are equal if the elements are.
std::vector<std::string_view> items_of(const Tensor& vector) {
  if (vector.dtype() == DType::string) return vector.strings();
  const size_t width = info(vector.dtype()).size();
  std::vector<std::string_view> items;
  items.reserve(vector.size());
  for (int64_t i = 0; i < vector.size(); ++i)
    items.emplace_back(static_cast<const char*>(vector.data()) + i * width, width);
  return items;
}

class Table final : public Resource {
 public:
  struct Contents {
    Tensor keys;  // which may repeat
    Tensor values;
    int64_t size = 0;
  };

  Table(DType key_type, DType value_type, bool is_mutable)
      : contents_{unwrap(Tensor::allocate(key_type, {0})),
                  unwrap(Tensor::allocate(value_type, {0}))},
        key_type_(key_type),
        value_type_(value_type),
        is_mutable_(is_mutable) {
    if (key_type != DType::string && key_type != DType::int32 && key_type != DType::int64)
      unimplemented("keys of type ", name(key_type), " are not supported");
    if (value_type != DType::string && info(value_type).bits < 8)
      unimplemented("values of type ", name(value_type), " are not supported");
  }

  std::string to_string() const override { return "lookup table"; }
  DType key_type() const { return key_type_; }
  DType value_type() const { return value_type_; }

  void expect_types(DType key_type, DType value_type) const {
    if (key_type == key_type_ && value_type == value_type_) return;
    invalid("the table maps ", name(key_type_), " to ", name(value_type_), ", not ", name(key_type),
            " to ", name(value_type));
  }

  void fill(const Tensor& keys, const Tensor& values) {
    expect_types(keys.dtype(), values.dtype());
    if (keys.shape() != values.shape())
      invalid("there are ", type_string(keys), " keys and ", type_string(values), " values");
    const auto as_vector = [](const Tensor& tensor) {
      return unwrap(unwrap(tensor.to_host()).reshaped({tensor.size()}));
    };
    Contents fresh{as_vector(keys), as_vector(values)};
    const Entries entries = entries_of(fresh);
    fresh.size = std::ssize(entries);

    const std::lock_guard lock(mutex_);
    if ((is_filled_ || was_read_) && entries == entries_of(contents_)) return;
    if (is_filled_ && !is_mutable_)
      fail(StatusCode::kFailedPrecondition, "the table was already initialized with other data");
    if (was_read_) unimplemented("a table cannot change once it has been used");
    contents_ = std::move(fresh);
    is_filled_ = true;
  }

  // Each trace meets the node again, when its file may be gone.
  template <typename Read>
  void fill_once(const std::string& source, const Read& read) {
    const std::lock_guard lock(source_mutex_);
    if (source == source_) return;
    const auto [keys, values] = read();
    fill(keys, values);
    source_ = source;
  }

  Contents read() {
    const std::lock_guard lock(mutex_);
    if (!is_filled_ && !is_mutable_)
      fail(StatusCode::kFailedPrecondition, "the table is not initialized");
    was_read_ = true;
    return contents_;
  }

 private:
  using Entries = std::unordered_map<std::string_view, std::string_view>;

  Entries entries_of(const Contents& contents) const {
    const std::vector<std::string_view> keys = items_of(contents.keys);
    const std::vector<std::string_view> values = items_of(contents.values);
    Entries entries(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      std::string_view& value = entries.try_emplace(keys[i], values[i]).first->second;
      if (value != values[i] && !is_mutable_)
        fail(StatusCode::kFailedPrecondition, "key ", i,
             " repeats an earlier one with another value");
      value = values[i];
    }
    return entries;
  }

  std::mutex source_mutex_;
  std::string source_;
  std::mutex mutex_;
  Contents contents_;
  const DType key_type_;
  const DType value_type_;
  const bool is_mutable_;
  bool is_filled_ = false;
  bool was_read_ = false;  // so that some program has the contents as constants
};

Value import_table(TfNode& node) {
  const DType key_type = node.dtype("key_dtype");
  const DType value_type = node.dtype("value_dtype");
  const bool is_mutable = node.op() == "MutableHashTableV2";
  return node.handle([&] { return std::make_shared<Table>(key_type, value_type, is_mutable); });
}

Results import_fill(TfNode& node) {
  const Tensor keys = node.constant(1);
  if (node.op() == "InitializeTableV2" && keys.rank() != 1)
    invalid("the keys must be a vector, not ", type_string(keys));
  node.resource<Table>(0)->fill(keys, node.constant(2));
  return {};
}

Results import_fill_from_file(TfNode& node) {
  const std::shared_ptr<Table> table = node.resource<Table>(0);
  const Tensor path = node.constant(1);
  if (path.dtype() != DType::string || path.rank() != 0)
    invalid("the name of the file must be one string, not ", type_string(path));
  std::string file(path.strings()[0]);
  const VocabularyFormat format{
      .key = {node.required<int64_t>("key_index"), table->key_type()},
      .value = {node.required<int64_t>("value_index"), table->value_type()},
      .delimiter = node.text("delimiter", "\t"),
      .size = node.integer("vocab_size", -1),
      .offset = node.integer("offset", 0)};
  const std::string source =
      cat(join(Ints{format.key.index, format.value.index, format.size, format.offset}),
          format.delimiter, file);
  table->fill_once(source, [&] {
    if (const auto& folder = node.scope().context()->resources->folder; folder && !file.empty())
      with_context([&] { return file; }, [&] { folder->expect_inside(file); });
    return read_vocabulary(file, format);
  });
  return {};
}

Value import_find(TfNode& node) {
  const std::shared_ptr<Table> table = node.resource<Table>(0);
  const Value x = node.input(1);
  const Value otherwise = node.input(2);
  table->expect_types(x.dtype(), otherwise.dtype());
  if (otherwise.rank() != 0) expect_shape(otherwise, "a default for each key", x.shape());
  const Table::Contents contents = table->read();
  return look_up(x, node.graph().add_constant(contents.keys),
                 node.graph().add_constant(contents.values), otherwise);
}

Value import_size(TfNode& node) {
  return dim_value(node.graph(), node.resource<Table>(0)->read().size);
}

}  // namespace

RuleTable table_rules() {
  return {
      {"HashTableV2", import_table},
      {"InitializeTableFromTextFileV2", import_fill_from_file},
      {"InitializeTableV2", import_fill},
      {"LookupTableFindV2", import_find},
      {"LookupTableImportV2", import_fill},
      {"LookupTableSizeV2", import_size},
      {"MutableHashTableV2", import_table},
  };
}

}  // namespace tenon::tensorflow
