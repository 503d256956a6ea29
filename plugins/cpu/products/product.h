// Rows times packed weights, with the node's epilogue: a matmul, or a convolution in its direct
// form.
#pragma once

#include <optional>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/products/image_windows.h"
#include "plugins/cpu/products/panels.h"

namespace tenon::cpu {

// The rows are those of the first input, or else its windows. `panels` must outlive the launch.
Launch bind_product(const Call& call, const Panels& panels,
                    const std::optional<ImageWindows>& windows = std::nullopt);

}  // namespace tenon::cpu
