// A model's files, from a folder or from huggingface.co. hub.py does the same, with the same cache.
#pragma once

#include <stdexcept>
#include <string>

namespace samples {

struct DownloadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The path of `file` in `model`, which is a folder or else a repository such as "owner/name".
// A repository's file is fetched once. It enters the cache only after its checksum has matched.
std::string model_file(const std::string& model, const std::string& file);

}  // namespace samples
