#include "tenon/tensor_files.h"
#include "tests/fuzz/use.h"

void tenon::fuzz::try_input(std::string_view bytes) {
  const std::string path = scratch_file("tensors", bytes);
  const auto print = [](const Tensor& tensor) {
    if (tensor) to_string(tensor);
  };
  for (const TensorSpec& spec :
       {TensorSpec(), TensorSpec{.is_sequence = true, .is_optional = true}}) {
    const StatusOr<Tensor> one = read_value(path, spec);
    expect_no_internal_error(one.status());
    print(one.value_or(Tensor()));
  }
  const StatusOr<NamedTensors> all = read_tensors(path);
  expect_no_internal_error(all.status());
  for (const auto& [name, tensor] : all.value_or(NamedTensors())) print(tensor);
}
