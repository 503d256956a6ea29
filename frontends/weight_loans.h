// Lends a model its weights from its files, or from the caller's bytes, while it is being loaded.
// Those that kernels pack are then never copied to stay.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/mapped_file.h"
#include "tenon/tensor.h"

namespace tenon {

class WeightLoans {
 public:
  // The file's contents, valid while this lives. Each path is mapped once.
  std::string_view map(const std::string& path);

  // As Tensor::from_bytes. The bytes must stay until `end`, or until the tensor is gone.
  Tensor lend(DType dtype, Ints shape, std::string_view bytes);

  // Copies the weights that the model could not find otherwise. No tensor needs the bytes then.
  void end();

 private:
  std::shared_ptr<const MappedFile> file_with(std::string_view bytes) const;

  std::map<std::string, std::string_view> contents_;                // by path
  std::map<const char*, std::shared_ptr<const MappedFile>> files_;  // by the end of the contents
  std::vector<Tensor> lent_;
};

}  // namespace tenon
