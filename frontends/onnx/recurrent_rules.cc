// RNN, GRU and LSTM. Each direction is one product for the inputs of all steps, and then a loop.
#include <algorithm>

#include "absl/strings/match.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/scan.h"

namespace tenon::onnx {
namespace {

using Activation = std::function<Value(Value)>;

Value relu(Value x) { return emit("Relu", {x}); }
Value clamp(Value x, double low, double high) {
  return emit("Clip", {x}, {{"min", low}, {"max", high}});
}
Value if_above(Value x, double threshold, Value above, Value otherwise) {
  return select(less(scalar_like(x, threshold), x), above, otherwise);
}

struct ActivationDef {
  const char* name;
  Value (*apply)(Value x, double alpha, double beta);
  // The defaults of the parameters that it has.
  std::optional<float> alpha;
  std::optional<float> beta;
};

constexpr ActivationDef kActivations[] = {
    {"Relu", [](Value x, double, double) { return relu(x); }},
    {"Tanh", [](Value x, double, double) { return tanh(x); }},
    {"Sigmoid", [](Value x, double, double) { return emit("Sigmoid", {x}); }},
    {"Affine", [](Value x, double a, double b) { return x * a + b; }, 1, 0},
    {"LeakyRelu", [](Value x, double a, double) { return if_above(x, 0, x, x * a); }, 0.01},
    {"ThresholdedRelu",
     [](Value x, double a, double) {
       return select(less(x, scalar_like(x, a)), scalar_like(x, 0), x);
     },
     1},
    {"ScaledTanh", [](Value x, double a, double b) { return tanh(x * b) * a; }, 1, 1},
    {"HardSigmoid", [](Value x, double a, double b) { return clamp(x * a + b, 0, 1); }, 0.2, 0.5},
    {"Elu", [](Value x, double a, double) { return if_above(x, 0, x, (exp(x) - 1) * a); }, 1},
    {"Softsign", [](Value x, double, double) { return x / (abs(x) + 1); }},
    {"Softplus", [](Value x, double, double) { return relu(x) + log(exp(-abs(x)) + 1); }},
};

// Those of all directions, in order. Each takes the next alpha and beta, if it has such parameters.
std::vector<Activation> read_activations(OnnxNode& n, const Strings& defaults, int64_t directions) {
  Strings names;
  for (int64_t i = 0; i < directions; ++i)
    names.insert(names.end(), defaults.begin(), defaults.end());
  if (const std::optional<Strings> given = n.find<Strings>("activations");
      given && !given->empty()) {
    // The schema's default for RNN has two, whatever the direction.
    if (given->size() != 2 || names.size() != 1)
      expect_length("activations", std::ssize(*given), std::ssize(names));
    names = *given;
  }
  using Reals = std::vector<double>;
  Reals alphas = n.find<Reals>("activation_alpha").value_or(Reals());
  Reals betas = n.find<Reals>("activation_beta").value_or(Reals());
  const auto take = [](Reals& values, std::optional<float> otherwise) -> double {
    if (!otherwise || values.empty()) return otherwise.value_or(0);
    const double first = values.front();
    values.erase(values.begin());
    return first;
  };
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto* def = std::ranges::find_if(kActivations, [&](const ActivationDef& known) {
      return absl::EqualsIgnoreCase(known.name, name);
    });
    if (def == std::end(kActivations))
      unimplemented("the activation '", name, "' is not supported");
    activations.emplace_back([def, a = take(alphas, def->alpha),
                              b = take(betas, def->beta)](Value x) { return def->apply(x, a, b); });
  }
  return activations;
}

// x wᵀ
Value product_with(Value x, Value w) { return emit("MatMul", {x, w}, {{"transpose_b", true}}); }

// `count` of `parts` equal parts of an axis, from part `first` on.
Value part_of(Value x, int64_t axis, int64_t parts, int64_t first, int64_t count = 1) {
  const Dim size = floor_div(x.dim(axis), parts);
  return parts == count ? x : slice_axis(x, axis, size * first, size * count);
}

// One step of one direction.
struct Step {
  Value activate(size_t index, Value x) const {
    return activations[index](clip ? clamp(x, -*clip, *clip) : x);
  }

  std::vector<Activation> activations;
  std::optional<double> clip;
  bool variant = false;  // linear_before_reset, or input_forget
  Values states;         // each [batch, hidden]
  Value input;           // its product with W, and the biases
  Value r;
  Value extra;  // a GRU's last recurrent bias, or an LSTM's peepholes; may be absent
};

Values rnn_step(const Step& s) { return {s.activate(0, product_with(s.states[0], s.r) + s.input)}; }

// The gates are z, r and h.
Values gru_step(const Step& s) {
  const Value h = s.states[0];
  const Value recurrent = product_with(h, part_of(s.r, 0, 3, 0, s.variant ? 3 : 2));
  const auto gate = [&](int64_t index) {
    return s.activate(
        0, part_of(s.input, 1, 3, index) + part_of(recurrent, 1, s.variant ? 3 : 2, index));
  };
  Value last =
      s.variant ? part_of(recurrent, 1, 3, 2) : product_with(gate(1) * h, part_of(s.r, 0, 3, 2));
  if (s.extra) last = last + s.extra;
  const Value candidate =
      s.activate(1, part_of(s.input, 1, 3, 2) + (s.variant ? gate(1) * last : last));
  const Value update = gate(0);
  return {(-update + 1) * candidate + update * h};
}

// The gates are i, o, f and c.
Values lstm_step(const Step& s) {
  const Value sums = product_with(s.states[0], s.r) + s.input;
  const auto gate = [&](int64_t index, Value cell) {
    const Value sum = part_of(sums, 1, 4, index);
    return s.activate(0, s.extra ? sum + part_of(s.extra, 0, 3, index) * cell : sum);
  };
  const Value input = gate(0, s.states[1]);
  const Value forget = s.variant ? -input + 1 : gate(2, s.states[1]);
  const Value cell = forget * s.states[1] + input * s.activate(1, part_of(sums, 1, 4, 3));
  return {gate(1, cell) * s.activations[2](cell), cell};
}

struct Cell {
  int64_t gates;
  size_t states;
  Strings activations;
  const char* variant;  // the name of that attribute, or null
  Values (*step)(const Step&);
};

// The arguments are the states, the input, whether each item of the batch still goes on (if they
// have lengths), R and the extra. The results are the states and the output.
Body step_body(const Cell& cell, const Step& settings, bool has_lengths) {
  return [settings, has_lengths, count = cell.states, advance = cell.step](Graph& /*graph*/,
                                                                           const Values& in) {
    Step step = settings;
    step.states = subrange(in, 0, count);
    auto next = in.begin() + count;
    step.input = *next++;
    const Value is_live = has_lengths ? *next++ : Value();
    step.r = *next++;
    if (next != in.end()) step.extra = *next;
    Values results = advance(step);
    results.push_back(results[0]);
    for (size_t i = 0; is_live && i <= count; ++i)
      results[i] =
          select(is_live, results[i], i < count ? step.states[i] : scalar_like(step.input, 0));
    return results;
  };
}

class Layer {
 public:
  Layer(OnnxNode& n, const Cell& cell) : n_(n), cell_(cell), dtype_(n.input(0).dtype()) {
    direction_ = n.text("direction", "forward");
    if (direction_ != "forward" && direction_ != "reverse" && direction_ != "bidirectional")
      invalid("there is no direction '", direction_, "'");
    directions_ = direction_ == "bidirectional" ? 2 : 1;
    batch_first_ = n.opset() >= 14 && n.flag("layout");
    if (n.opset() < 7) n.ignore("output_sequence");
    expect_dtype({n.input(0), n.input(1), n.input(2)}, Domain::kFloats);
    for (const int input : {0, 1, 2}) {
      if (n.input(input).rank() != 3)
        invalid("expected rank 3 for input ", input, ", got ", to_string(n.input(input).type()));
    }
    x_ = swapped(widened(n.input(0)));
    const std::optional<int64_t> hidden = n.find<int64_t>("hidden_size");
    hidden_ = hidden ? Dim(*hidden) : n.input(2).dim(2);
    activations_ = read_activations(n, cell.activations, directions_);
    if (const Value lengths = n.optional_input(4)) read_lengths(lengths);
  }

  Values import() {
    std::vector<Values> parts(1 + cell_.states);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const Values results = run(direction);
      parts[0].push_back(reshape(results.back(), {x_.dim(0), 1, x_.dim(1), hidden_}));
      for (size_t i = 0; i < cell_.states; ++i)
        parts[i + 1].push_back(reshape(results[i], {1, x_.dim(1), hidden_}));
    }
    Values outputs;
    for (const Values& part : parts) {
      const bool is_y = outputs.empty();
      Value whole = part.size() == 1 ? part[0] : emit("Concat", part, {{"axis", is_y ? 1 : 0}});
      if (batch_first_) whole = is_y ? transpose(whole, {2, 0, 1, 3}) : swapped(whole);
      outputs.push_back(cast(whole, dtype_));
    }
    return outputs;
  }

 private:
  Value swapped(Value x) const {
    return batch_first_ && x.rank() == 3 ? transpose(x, {1, 0, 2}) : x;
  }

  // The gather refuses a length that is out of range.
  void read_lengths(Value given) {
    expect_dtype({given}, Domain::kIntegers);
    expect_shape(given, "sequence_lens", {x_.dim(1)});
    Graph& graph = n_.graph();
    const Value wide = reshape(cast(given, DType::int64), {x_.dim(1), 1});
    const Value past_end = dim_value(graph, x_.dim(0) + 1);
    lengths_ = gather(iota(graph, x_.dim(0) + 1),
                      select(less(wide, scalar_like(wide, 0)), past_end, wide), 0);
  }

  // One direction's share of an input, which may be absent.
  Value share(size_t input, const char* what, const Shape& shape, int64_t direction) {
    Value all = n_.optional_input(input);
    if (!all) return {};
    expect_dtype({n_.input(0), all}, Domain::kFloats);
    if (input == 5 || input == 6) all = swapped(all);
    expect_shape(all, what, concatenated({directions_}, shape));
    // Weights stay constant only under their own dimensions, which are numbers.
    const Shape own = without_axes(all.shape(), {0});
    return widened(reshape(part_of(all, 0, directions_, direction), own));
  }

  // The last states, and then the outputs of all steps.
  Values run(int64_t direction) {
    const bool is_reversed = direction == 1 || direction_ == "reverse";
    const Dim width = hidden_ * cell_.gates;
    const Shape state = {x_.dim(1), hidden_};
    const Value zero = scalar_like(x_, 0);
    Scan scan{.captured = {share(2, "R", {width, hidden_}, direction)},
              .stacked = {Guess({x_.dtype(), state})}};
    for (size_t i = 0; i < cell_.states; ++i) {
      const Value initial = share(5 + i, "an initial state", state, direction);
      scan.states.push_back(initial ? initial : broadcast(zero, state));
    }
    Value projected = product_with(x_, share(1, "W", {width, x_.dim(2)}, direction));
    if (const Value biases = share(3, "B", {width * 2}, direction)) {
      Value recurrent = part_of(biases, 0, 2, 1);
      // The reset gate may scale a GRU's last recurrent bias.
      if (cell_.step == gru_step) {
        scan.captured.push_back(part_of(recurrent, 0, 3, 2));
        recurrent = pad(part_of(recurrent, 0, 3, 0, 2), zero, {0}, {hidden_});
      }
      projected = projected + (part_of(biases, 0, 2, 0) + recurrent);
    }
    if (cell_.step == lstm_step && n_.optional_input(7))
      scan.captured.push_back(share(7, "P", {hidden_ * 3}, direction));
    scan.inputs = {{projected, 0, is_reversed}};
    if (lengths_) {
      const Value steps = reshape(iota(n_.graph(), x_.dim(0)), {x_.dim(0), 1, 1});
      scan.inputs.push_back({less(steps, lengths_), 0, is_reversed});
    }
    const auto first = activations_.begin() + direction * std::ssize(cell_.activations);
    const Step settings{{first, first + std::ssize(cell_.activations)},
                        n_.find<double>("clip"),
                        cell_.variant != nullptr && n_.flag(cell_.variant)};
    if (settings.clip.value_or(0) < 0) invalid("the clip must not be negative");
    scan.body = step_body(cell_, settings, static_cast<bool>(lengths_));

    Values results = add_scan(n_.graph(), scan, n_.key(cat("direction", direction, "/")));
    if (is_reversed) results.back() = reverse_rows(results.back());
    // As in ONNX Runtime, an item of length 0 ends with no state.
    for (size_t i = 0; lengths_ && i < cell_.states; ++i)
      results[i] = select(less(scalar_like(lengths_, 0), lengths_), results[i], zero);
    return results;
  }

  OnnxNode& n_;
  const Cell& cell_;
  DType dtype_;
  std::string direction_;
  int64_t directions_ = 1;
  bool batch_first_ = false;
  Value x_;  // [steps, batch, features]
  Dim hidden_;
  Value lengths_;  // [batch, 1], or absent
  std::vector<Activation> activations_;
};

auto layer_of(const Cell& cell) {
  return [cell](OnnxNode& n) { return Layer(n, cell).import(); };
}

}  // namespace

RuleTable recurrent_rules() {
  return {
      {"RNN", layer_of({1, 1, {"Tanh"}, nullptr, rnn_step})},
      {"GRU", layer_of({3, 1, {"Sigmoid", "Tanh"}, "linear_before_reset", gru_step})},
      {"LSTM", layer_of({4, 2, {"Sigmoid", "Tanh", "Tanh"}, "input_forget", lstm_step})},
  };
}

}  // namespace tenon::onnx
