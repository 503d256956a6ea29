// The ops that choose among overlapping boxes.
#include <cmath>

#include "core/ops/indices.h"
#include "core/ops/taps.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

Value threshold_input(TfNode& node, size_t index) {
  return widened(scalar_input(node, index, "a threshold"));
}

Value checked_overlap(TfNode& node, Value overlap) {
  node.require(both(negation(is_negative(overlap)), at_most(overlap, scalar_like(overlap, 1))),
               "the iou_threshold must be from 0 to 1");
  return overlap;
}

// The versions take more and more inputs. From the fourth on they may pad, and say how many count.
Values import_suppression(TfNode& node) {
  const Value boxes = float_input(node, 0);
  const Value scores = float_input(node, 1);
  expect_rank(scores, "scores", 1);
  expect_shape(boxes, "boxes", {scores.dim(0), 4});
  const Dim most = size_input(node, 2, "a max_output_size");
  expect_non_negative(node.graph(), "the max_output_size", {most});
  const Value overlap = node.num_inputs() > 3
                            ? threshold_input(node, 3)
                            : scalar_like(boxes, node.real("iou_threshold", 0.5F));
  const Value least =
      node.num_inputs() > 4 ? threshold_input(node, 4) : scalar_like(boxes, -HUGE_VAL);
  if (node.num_inputs() > 5) {
    const Value is_soft = cast(negation(is_zero(threshold_input(node, 5))), DType::int64);
    if (node.graph().choose(node.read_sizes(is_soft, "soft")[0], 0) != 0)
      unimplemented("a soft_nms_sigma other than 0 is not supported");
  }
  const Dim limit = min(most, scores.dim(0));
  const Value chosen = emit("SuppressBoxes",
                            {expanded(boxes, 0), reshape(scores, {1, 1, scores.dim(0)}),
                             checked_overlap(node, overlap), least},
                            {{"limit", Shape{limit}}});

  const Value is_box = negation(is_negative(chosen));
  const Value count = reshape(reduce(cast(is_box, DType::int32), "sum", {0}), {});
  const bool pads = node.flag("pad_to_max_output_size");
  const Dim kept = pads ? limit : read_count(count, node.key("boxes"));
  const auto fitted = [&](Value values) {
    const Value zero = zero_like(values);
    return pad(slice_axis(select(is_box, values, zero), 0, 0, kept), zero, {0},
               {pads ? most - limit : 0});
  };
  Values results = {fitted(cast(chosen, DType::int32))};
  if (node.op().ends_with("V5")) results.push_back(fitted(gather(node.input(1), chosen, 0)));
  if (node.op().ends_with("V4") || node.op().ends_with("V5")) results.push_back(count);
  return results;
}

// Each class is suppressed on its own, and the best of all classes are kept. Boxes are
// [batch, count, 1 or classes, 4] and scores [batch, count, classes].
Values import_combined_suppression(TfNode& node) {
  Graph& graph = node.graph();
  expect_rank(node.input(0), "boxes", 4);
  expect_rank(node.input(1), "scores", 3);
  const Value scores = transpose(node.input(1), {0, 2, 1});
  const Dim &batch = scores.dim(0), &classes = scores.dim(1), &count = scores.dim(2);
  const bool shares_boxes = graph.fixed({node.input(0).dim(2)})[0] == 1;
  const Dim sets = shares_boxes ? 1 : classes;
  expect_shape(node.input(0), "boxes", {batch, count, sets, 4});
  const Value boxes = reshape(transpose(node.input(0), {0, 2, 1, 3}), {batch * sets, count, 4});
  const Dim per_class = size_input(node, 2, "a max_output_size_per_class");
  Dim total = size_input(node, 3, "a max_total_size");
  if (!graph.assume_at_most(1, min(per_class, total)))
    invalid("the numbers of boxes to keep must be positive");
  if (node.flag("pad_per_class")) total = min(total, per_class * classes);
  const Value chosen =
      emit("SuppressBoxes",
           {boxes, reshape(scores, {batch * sets, shares_boxes ? classes : 1, count}),
            checked_overlap(node, threshold_input(node, 4)), threshold_input(node, 5)},
           {{"limit", Shape{min(per_class, count)}}});

  // The scores of the chosen, and -inf for the rest. The -1 of no choice goes to a spare place.
  const Dim candidates = classes * count;
  const Value none = scalar_like(scores, -HUGE_VAL);
  const Value marked = emit("Scatter", {broadcast(none, {batch * candidates + 1}), chosen,
                                        gather(flat(scores), chosen, 0)});
  const Value survivors =
      reshape(slice_axis(marked, 0, 0, batch * candidates), {batch, candidates});
  const Dim kept = min(total, candidates);
  const Value best =
      emit("ArgTop", {survivors}, {{"axis", 1}, {"count", Shape{kept}}, {"descending", true}});
  const Value best_scores = take_along(survivors, best, 1);
  const Value is_box = less(none, best_scores);

  const Value divisor = dim_value(graph, max(count, 1));
  const Value places = iota_along(graph, batch, 0, 2) * dim_value(graph, sets * count) +
                       (shares_boxes ? emit("Rem", {best, divisor}) : best);
  Value corners = gather(reshape(boxes, {batch * sets * count, 4}), places, 0);
  if (node.flag("clip_boxes", true))
    corners = clamp(corners, zero_like(corners), scalar_like(corners, 1));
  const auto fitted = [&](Value values) {
    Shape high(values.rank(), 0);
    high[1] = total - kept;
    const Value zero = zero_like(values);
    return pad(select(leading(is_box, values.rank()), values, zero), zero, Shape(values.rank(), 0),
               high);
  };
  return {fitted(corners), fitted(best_scores), fitted(cast(best / divisor, scores.dtype())),
          flat(reduce(cast(is_box, DType::int32), "sum", {1}))};
}

}  // namespace

RuleTable detection_rules() {
  return {
      {"NonMaxSuppression", import_suppression},
      {"NonMaxSuppressionV2", import_suppression},
      {"NonMaxSuppressionV3", import_suppression},
      {"NonMaxSuppressionV4", {import_suppression, {"selected_indices", "valid_outputs"}}},
      {"NonMaxSuppressionV5",
       {import_suppression, {"selected_indices", "selected_scores", "valid_outputs"}}},
      {"CombinedNonMaxSuppression",
       {import_combined_suppression,
        {"nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"}}},
  };
}

}  // namespace tenon::tensorflow
