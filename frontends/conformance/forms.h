// The catalogue of small graphs. A form is one graph with symbolic shapes and an open element type,
// so a device that compiles makes one program for all the sizes that it is run at.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/conformance/comparison.h"

namespace tenon::conformance {

// What an operand is filled with. Integers have any value, unless it says otherwise.
enum class Fill {
  kUnit,      // between -1 and 1
  kWide,      // between -10 and 10
  kPositive,  // between 0 and 10
  kNearOne,   // of either sign, so that a long product stays in range; odd integers
  kFew,       // a handful of values, so that many are equal
  kDivisor,   // as kWide; no integer is 0
  kShift,     // less than the type's width
  kIndex,     // within the form's `bound`, from either end
  kMask,      // as kUnit; its special values are many -inf
  kUnused,    // not an operand of the op: it only brings its dimensions into the graph
  kAbsent,    // an optional operand that is left out
};

// The inputs are named %a, %b and so on.
struct Operand {
  std::string dims;  // numbers and one-letter symbols, such as "m, 3"
  Fill fill = Fill::kUnit;
  bool is_constant = false;
  DType dtype = DType::invalid;  // unless it is the case's own
};

// A size that overflows 16 bits, and is odd.
inline constexpr int64_t kLarge = 65'601;

struct Form {
  std::string op;  // empty for a graph of several
  std::string name;
  std::vector<Operand> operands;
  // The op's attributes, or the nodes and the `return` of a graph of several. '@' is the type.
  std::string text;
  // Each row gives the symbols their sizes for one run. The first is typical: neither empty nor
  // large, and it is also run with special values and with faults.
  std::string symbols;
  std::vector<Ints> sizes = {{}};
  Accuracy accuracy = Accuracy::kExact;
  // Dimensions whose product is how many values make up a result; empty if each stands alone.
  std::string terms;
  std::string bound;            // the dimension that indices refer to
  bool is_basic = false;        // tried on every type, and not just the main ones
  DType only = DType::invalid;  // the one type that it is for, if so
};

// The forms of single ops, and the graphs of several. Images are in the given layout.
std::vector<Form> op_forms(bool channels_last);
std::vector<Form> graph_forms(bool channels_last);

// The element types to try, most common first.
const std::vector<DType>& case_dtypes();

std::string input_name(size_t position);
// The graph in the text form. It does not parse if the op does not take the type.
std::string graph_text(const Form& form, DType dtype);
// The values of `dims` for one row of the form's sizes.
Ints dims_at(const Form& form, std::string_view dims, const Ints& sizes);
// Such as "batch, spatial, channels".
std::string image_dims(bool channels_last, const std::string& batch, const std::string& spatial,
                       const std::string& channels);

// The families, one a file.
std::vector<Form> elementwise_forms();
std::vector<Form> movement_forms();
std::vector<Form> reduction_forms();
std::vector<Form> product_forms();
std::vector<Form> quantized_forms(bool channels_last);
std::vector<Form> window_forms(bool channels_last);

}  // namespace tenon::conformance
