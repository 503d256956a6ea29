// The rule sets, one a file, and the pipeline that applies them.
#pragma once

#include <memory>

#include "core/debugger.h"
#include "core/passes/placement.h"
#include "core/passes/rewrite.h"

namespace tenon {

// Removes ops that do nothing, joins those that compose, and folds scalar constants.
Rules algebra_rules();
// Recognises composites that an exporter wrote out.
Rules composite_rules();
// One of those, for a Relu that was decomposed for a device which takes it only as an epilogue.
Rule relu_rule();
// Recognises layer norms, with their scales and shifts.
Rules layer_norm_rules();
// Makes zeros around an image the padding of the convolution or pool that reads it.
Rules padding_rules();
// Makes products read quantised operands as they are, and moves Dequantize after what picks or
// rearranges constant codes.
Rules quantization_rules();
// Makes a Quantize the last stage of an integer product, where its device accepts that.
Rule requantization_rule(const Placer& placer);
// Computes an op on narrow floats in float32, where that brings it to a better kernel.
Rule widening_rule(const Placer& placer);
// Moves constant scales and shifts, such as a batch norm, into a convolution's or matmul's weights.
Rules scale_folding_rules();
// Recognises attention, with the scales and transposes around it.
Rules attention_rules();
// Moves transposes towards the outputs, until they cancel or a matmul absorbs them.
Rules transpose_sinking_rules();
// Turns a transpose that moves no element into a reshape. Sinking cannot see through those, so
// this comes after it.
Rules transpose_cleanup_rules();
// Attaches a bias, a residual and an activation to a matmul or convolution, where the device that
// runs it accepts them.
Rules epilogue_rules(const Placer& placer);

// Simplifies the graph, unless told not to, and brings it to ops that the placer's devices accept.
std::unique_ptr<Graph> run_passes(const Graph& graph, const Placer& placer, bool optimize,
                                  Debugger& debugger);

}  // namespace tenon
