#include "tests/support/tensors.h"

#include <cmath>

#include "core/elements.h"
#include "core/graph/text.h"

namespace tenon::test {
namespace {

// So that `auto` is the same on a machine with a GPU. The stand-in does not read it.
const int kGpusAreHidden = setenv("CUDA_VISIBLE_DEVICES", "", 1);

}  // namespace

std::unique_ptr<Graph> graph_of(const std::string& text) {
  return parse_graph(cat(kGraphTextMagic, " ", kGraphTextVersion, " ", text));
}

Tensor tensor_of(const std::string& text) {
  return graph_of("return " + text)->outputs()[0].node().attr<Tensor>("value");
}

std::string text_of(const Tensor& tensor) {
  const Tensor dense = unwrap(tensor.dense());
  const auto element = [&](int64_t i) { return format_element(dense, i); };
  return cat(type_string(dense), "{", join(axis_range(0, dense.size()), element), "}");
}

Tensor random_tensor(DType dtype, const Ints& shape, std::mt19937& random) {
  Tensor tensor = unwrap(Tensor::allocate(dtype, shape));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (is_floating(dtype)) {
      set_element(tensor, i, static_cast<double>(random()) / std::mt19937::max() * 4 - 2);
    } else {
      set_element(tensor, i,
                  static_cast<int64_t>(dtype == DType::bool_ ? random() % 2 : random() % 19 - 9));
    }
  }
  return tensor;
}

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (type_string(actual) != type_string(expected)) {
    return testing::AssertionFailure()
           << type_string(actual) << " is not " << type_string(expected);
  }
  double largest = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double value = std::abs(element_as_double(expected, i));
    if (std::isfinite(value)) largest = std::max(largest, value);
  }
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double a = element_as_double(actual, i);
    const double e = element_as_double(expected, i);
    const bool close =
        is_floating(actual.dtype())
            ? a == e || (std::isnan(a) && std::isnan(e)) || std::abs(a - e) <= tolerance * largest
            : element_as_int(actual, i) == element_as_int(expected, i);
    if (close) continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << type_string(actual) << " is "
           << format_element(actual, i) << ", not " << format_element(expected, i);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_error(const Status& status, StatusCode code,
                                  const std::string& fragment) {
  if (status.code() == code && std::string(status.message()).find(fragment) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "expected " << code << " with \"" << fragment << "\", got " << status;
}

testing::AssertionResult is_invalid(const std::function<void()>& body,
                                    const std::string& fragment) {
  return is_error(catching(body), StatusCode::kInvalidArgument, fragment);
}

}  // namespace tenon::test
