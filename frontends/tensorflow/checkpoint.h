// Checkpoints in TensorFlow's tensor bundle format: an index, and shards of raw data.
#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tenon/tensor.h"

namespace tenon::tensorflow {

class Checkpoint {
 public:
  // `prefix` is the path of the index without ".index". The files stay open.
  explicit Checkpoint(const std::string& prefix);

  // `part` is empty for a whole tensor, or else its shape and a range of each axis, as RestoreV2
  // takes them: "10 4 0,5:-". DATA_LOSS if a checksum does not match.
  Tensor read(const std::string& key, const std::string& part = "") const;

 private:
  struct Entry;
  struct Shard {
    std::string name;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;  // null if it is missing
  };

  Entry entry(const std::string& key) const;
  Tensor read_whole(const Entry& entry) const;
  const Shard& shard_of(const Entry& entry) const;

  std::map<std::string, std::string> index_;
  std::vector<Shard> shards_;
};

}  // namespace tenon::tensorflow
