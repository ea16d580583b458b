#pragma once

// Which steps of a layer fit into the drain of a stage that is being formed. Each `absorb` either makes the stage do
// the step after all that it does already, or returns false and leaves its meaning as it was. A stage that has only its
// sums takes any of them.

#include "compiler/int8/ir/stages.h"

namespace systola::int8 {

/// Gives a stage the drain that hands on its sums as they are. `channels` lanes mean something.
void reset_drain(Stage& stage, int channels);

/// Holds the lanes past the last channel at zero. Nothing may be absorbed after this.
void finish_drain(Stage& stage, int lanes);

/// Whether the result is still gain * sum + bias.
bool is_affine(const Stage& stage);

/// Whether it is still the sum itself.
bool is_bare(const Stage& stage);

/// Has a filter that only adds and subtracts take its drain's operands as products, if it can.
bool filter_operands(Stage& stage, int lanes);

bool absorb(Stage& stage, const step::Affine& affine);
bool absorb(Stage& stage, const step::Clamp& clamp);
bool absorb(Stage& stage, const step::Slope& slope);
bool absorb(Stage& stage, const step::Curve& curve);
/// An Add or a Multiply, whose taps reach every pixel exactly once. An Add's scale must not be zero.
bool absorb(Stage& stage, const step::Combine& combine);

}  // namespace systola::int8
