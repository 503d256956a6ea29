// The inputs of a run. They depend on the arguments alone, so a case repeats by itself.
#pragma once

#include <string_view>
#include <vector>

#include "frontends/conformance/forms.h"

namespace tenon::conformance {

enum class Content {
  kOrdinary,
  // Where each result stands alone, every pair of NaN, infinities, zeros, halves and extremes.
  // Elsewhere a few NaNs and infinities, among ordinary values.
  kSpecial,
  // One bad value among ordinary ones.
  kIndexPastEnd,
  kIndexBeforeStart,
  kIndexPast32Bits,
  kZeroDivisor,
};

struct Draw {
  Ints sizes;
  Content content = Content::kOrdinary;
  int seed = 0;
};

// What there is to try on the form, beyond ordinary values.
bool has_special_values(const Form& form, DType dtype);
std::vector<Content> faults_of(const Form& form, DType dtype);

// In the order of the graph's inputs. A constant is the same in every draw. If `grid` is a type,
// float32 values are ones that it holds too.
std::vector<Tensor> make_inputs(const Form& form, DType dtype, const Draw& draw, DType grid);

// Such as "m = 3, n = 5, special values".
std::string describe(const Form& form, const Draw& draw);

}  // namespace tenon::conformance
