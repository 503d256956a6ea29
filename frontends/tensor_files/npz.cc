// NumPy's .npz: a ZIP archive of .npy files.
#include <zip.h>

#include <deque>
#include <memory>
#include <tuple>

#include "core/error.h"
#include "core/memory_budget.h"
#include "frontends/tensor_files/formats.h"

namespace tenon {
namespace {

constexpr std::string_view kSuffix = ".npy";

template <auto release>
struct Release {
  template <typename T>
  void operator()(T* handle) const {
    release(handle);
  }
};
using Archive = std::unique_ptr<zip_t, Release<zip_discard>>;

// Takes over `source`, which may be null.
Archive open_archive(zip_source_t* source, int flags, zip_error_t& error, StatusCode code,
                     const char* problem) {
  Archive archive(source != nullptr ? zip_open_from_source(source, flags, &error) : nullptr);
  if (archive) return archive;
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  zip_source_free(source);
  fail(code, problem, reason);
}

// It grows with the data, up to the stated size. Reading to the end checks the checksum.
std::string read_entry(zip_t* archive, zip_uint64_t index) {
  zip_stat_t facts;
  if (zip_stat_index(archive, index, 0, &facts) != 0)
    fail(StatusCode::kDataLoss, zip_strerror(archive));
  expect_room(facts.size, 2);  // for these bytes and the tensor
  const std::unique_ptr<zip_file_t, Release<zip_fclose>> file(zip_fopen_index(archive, index, 0));
  if (!file) fail(StatusCode::kDataLoss, zip_strerror(archive));
  std::string contents;
  std::string chunk(size_t{1} << 16, '\0');
  while (const zip_int64_t count = zip_fread(file.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail(StatusCode::kDataLoss, zip_file_strerror(file.get()));
    stop_if_cancelled();
    contents.append(chunk, 0, count);
    if (contents.size() > facts.size)
      fail(StatusCode::kDataLoss, "it is longer than the archive says");
  }
  return contents;
}

}  // namespace

bool is_npz(std::string_view contents) {
  return contents.starts_with("PK\3\4") || contents.starts_with("PK\5\6");
}

NamedTensors parse_npz(std::string_view contents) {
  zip_error_t error;
  zip_error_init(&error);
  const Archive archive = open_archive(
      zip_source_buffer_create(contents.data(), contents.size(), 0, &error), ZIP_RDONLY, error,
      StatusCode::kDataLoss, "the archive is damaged or cut short: ");
  NamedTensors tensors;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* entry = zip_get_name(archive.get(), i, 0);
    std::string name = entry != nullptr ? entry : "";
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    tensors[name] = with_context([&] { return cat("array '", name, "'"); },
                                 [&] { return parse_npy(read_entry(archive.get(), i)); });
  }
  return tensors;
}

void save_npz(const std::string& path, const NamedTensors& tensors) {
  if (tensors.empty()) invalid("there are no tensors to write");
  zip_error_t error;
  zip_error_init(&error);
  constexpr const char* kProblem = "cannot write the file: ";
  std::deque<std::string> entries;  // read when the archive is closed
  // libzip writes a temporary file, and renames it only when it is whole.
  Archive archive =
      open_archive(zip_source_file_create(path.c_str(), 0, -1, &error), ZIP_CREATE | ZIP_TRUNCATE,
                   error, StatusCode::kFailedPrecondition, kProblem);
  const auto give_up = [&] {
    fail(StatusCode::kFailedPrecondition, kProblem, zip_strerror(archive.get()));
  };
  for (const auto& item : tensors) {
    const std::string& entry = entries.emplace_back(with_context(
        [&] { return cat("array '", item.first, "'"); }, [&] { return format_npy(item.second); }));
    zip_source_t* source = zip_source_buffer(archive.get(), entry.data(), entry.size(), 0);
    const zip_int64_t index =
        zip_file_add(archive.get(), cat(item.first, kSuffix).c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0)
      give_up();
  }
  if (zip_close(archive.get()) != 0) give_up();
  std::ignore = archive.release();  // closing has freed it
}

}  // namespace tenon
