#include "tenon/tensor_files.h"

#include "core/error.h"
#include "core/memory_budget.h"
#include "frontends/mapped_file.h"
#include "frontends/onnx/proto.h"
#include "frontends/tensor_files/formats.h"
#include "frontends/wire.h"

namespace tenon {

StatusOr<Tensor> read_tensor(const std::string& path) { return read_value(path, {}); }

StatusOr<Tensor> read_value(const std::string& path, const TensorSpec& spec) {
  return catching_in(path, [&] {
    const LoadScope loading;
    const MappedFile file(path);
    if (is_npy(file.contents())) return parse_npy(file.contents());
    if (is_npz(file.contents()) || is_safetensors(file.contents())) {
      invalid("this file holds named tensors, and one .npy or .pb tensor was expected");
    }
    // An empty sequence without a name has no fields.
    if (!file.contents().empty() || !(spec.is_sequence || spec.is_optional))
      refuse_common_mistakes(file.contents());
    return parsing("a .npy or .pb tensor",
                   [&] { return onnx::parse_value(file.contents(), spec, path); });
  });
}

StatusOr<NamedTensors> read_tensors(const std::string& path) {
  return catching_in(path, [&] {
    const LoadScope loading;
    const MappedFile file(path);
    if (is_npz(file.contents())) return parse_npz(file.contents());
    if (is_safetensors(file.contents())) return parse_safetensors(file.contents());
    refuse_common_mistakes(file.contents());
    invalid(is_npy(file.contents()) ? "this .npy file holds one tensor without a name"
                                    : "unknown format",
            "; expected .npz or .safetensors");
  });
}

Status write_npz(const std::string& path, const NamedTensors& tensors) {
  return catching_in(path, [&] { save_npz(path, tensors); });
}

}  // namespace tenon
