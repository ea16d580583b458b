#pragma once

#include <optional>
#include <span>

#include "compiler/schedule/memory/constant_stream.h"
#include "compiler/schedule/memory/layer_constants.h"
#include "compiler/schedule/plan.h"

namespace systola {

/// Lays the constants out in DRAM1 as a plan says: equal ones once if it shares them, and the vector unit's behind the
/// rest if they have a ring of their own.
class ConstantStore {
 public:
  ConstantStore(const Target& target, const Plan& plan, bool preloaded);

  /// Gives the DRAM1 addresses of the vectors, which must outlive the store.
  Extent store(std::span<const Scalar> vectors, ConstantKind kind);

  /// Later constants go to other chunks.
  void end_chunks();

  ConstantStream& weights() { return weights_; }
  ConstantStream& parameters() { return parameters_ ? *parameters_ : weights_; }

  Bytes finish();

 private:
  ConstantStream weights_;
  std::optional<ConstantStream> parameters_;
  std::optional<ByContents<Extent>> shared_;
};

}  // namespace systola
