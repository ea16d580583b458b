#pragma once

#include "compiler/simplify/rewriter.h"

namespace systola {

// no_ops.cpp

/// x * 1, x + 0, a Cast between floating types, a Reshape to the same shape and their like become x.
Rewritten drop_no_op(Rewriter& rewriter, const PendingNode& node);

/// x * expand(y) becomes x * y, where broadcasting does the same.
Rewritten drop_expansion(Rewriter& rewriter, const PendingNode& node);

// chains.cpp

/// Two Reshapes, two Transposes, two Clips, or two Takes along one axis become one.
Rewritten merge_chain(Rewriter& rewriter, const PendingNode& node);

// masks.cpp

/// Whether zero times the value is sure to be zero. A mask is often there to hide a NaN or an infinity.
bool is_surely_finite(Rewriter& rewriter, ValueId value);

/// where(mask, x, y) becomes x * mask + y * (1 - mask), which the array can run, if the mask is constant and both
/// values are finite.
Rewritten multiply_by_mask(Rewriter& rewriter, const PendingNode& node);

// padding.cpp

/// conv(pad(x)) and pool(pad(x)) read x itself, where the padding's value has no effect on them.
Rewritten fold_padding(Rewriter& rewriter, const PendingNode& node);

/// transpose(pad(x)) becomes pad(transpose(x)), and the same for a Clip, so that the padding meets its convolution.
Rewritten delay_padding(Rewriter& rewriter, const PendingNode& node);

// quantization.cpp

/// dequantize(quantize(x)) becomes a Clip to the range of the integers. Their rounding is dropped, since the array has
/// its own. This rule and the next two leave alone a quantizer that a Max and a Min narrow to fewer than 7 bits.
Rewritten cancel_quantization(Rewriter& rewriter, const PendingNode& node);

/// move(quantize(x)) becomes quantize(move(x)), so that the Quantize meets its Dequantize. Max and Min count as moves.
Rewritten delay_quantization(Rewriter& rewriter, const PendingNode& node);

/// cast(average(cast(quantize(x)))), which is a linear Resize of integers, becomes quantize(average(x)).
Rewritten average_before_quantization(Rewriter& rewriter, const PendingNode& node);

// integer_products.cpp

/// The int32 sums of ConvInteger and MatMulInteger stay real, where they are given a bias or cast to real numbers.
Rewritten keep_sums_real(Rewriter& rewriter, const PendingNode& node);

/// product(quantize(x, scale), weights) * (scale * c) becomes product(x, weights) * c, and dequantize(quantize(x))
/// becomes x, where the scale is computed from x.
Rewritten cancel_dynamic_quantization(Rewriter& rewriter, const PendingNode& node);

// activations.cpp

/// Max and Min with one number become a Clip; PRelu with one slope, max(x, slope * x) and
/// where(x > 0, x, slope * x) a LeakyRelu; log(1 + exp(x)) and where(x > 20, x, softplus(x)) a Softplus; and a ramp
/// from 0 to 1 a HardSigmoid.
Rewritten recognize_simple_activation(Rewriter& rewriter, const PendingNode& node);

/// x * gate(x) becomes Silu, Mish, Gelu, GeluTanh or HardSwish, however the constant factors are arranged.
Rewritten recognize_gated_activation(Rewriter& rewriter, const PendingNode& node);

}  // namespace systola
