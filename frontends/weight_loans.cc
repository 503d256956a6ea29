#include "frontends/weight_loans.h"

#include "core/error.h"
#include "core/tensor_parts.h"
#include "core/weight.h"

namespace tenon {

std::string_view WeightLoans::map(const std::string& path) {
  if (const auto known = contents_.find(path); known != contents_.end()) return known->second;
  const auto file = std::make_shared<const MappedFile>(path);
  if (!file->contents().empty()) files_[file->contents().end()] = file;
  return contents_[path] = file->contents();
}

std::shared_ptr<const MappedFile> WeightLoans::file_with(std::string_view bytes) const {
  const auto next = files_.upper_bound(bytes.data());
  if (next == files_.end() || std::less()(bytes.data(), next->second->contents().data()))
    return nullptr;
  return next->second;
}

Tensor WeightLoans::lend(DType dtype, Ints shape, std::string_view bytes) {
  Weight::Loan loan{as_bytes(bytes)};
  if (!suits_weight(dtype, bytes.size()) || bytes.size() != byte_size(dtype, shape))
    return unwrap(Tensor::from_bytes(dtype, std::move(shape), loan.bytes));
  if (const std::shared_ptr<const MappedFile> file = file_with(bytes)) {
    loan.done_with = [file](std::span<const std::byte> part) { file->drop_pages(part); };
    file->drop_pages(loan.bytes);  // those that came in with the fields around it
  }
  return lent_.emplace_back(lent_weight(dtype, std::move(shape), std::move(loan)));
}

void WeightLoans::end() {
  for (const auto& [last, file] : files_) file->drop_pages(as_bytes(file->contents()));
  for (const Tensor& tensor : lent_) {
    if (TensorParts::storage(tensor).use_count() > 1) weight_of(tensor)->end_loan();
  }
  lent_.clear();
}

}  // namespace tenon
