#include "explore/confirm.h"

#include <algorithm>
#include <iterator>
#include <random>
#include <utility>

#include "arch/artifacts/programs.h"
#include "arch/target.h"
#include "sim/emulator.h"
#include "support/error.h"

namespace systola {
namespace {

/// The outputs of all its programs, each of which runs on inputs of its own.
std::vector<Bytes> run_once(Device& device, const Artifacts& artifacts) {
  device.load(artifacts);
  const std::vector<Bytes> inputs = made_up_inputs(artifacts, 0);
  const std::vector<ProgramPart> parts = program_parts(artifacts);
  std::vector<Bytes> outputs;
  auto next_input = inputs.begin();
  for (size_t number = 0; number < parts.size(); ++number) {
    const auto first_input = std::exchange(next_input, next_input + std::ssize(parts[number].inputs));
    device.select(number);
    device.start({first_input, next_input});
    std::ranges::move(device.finish(), std::back_inserter(outputs));
  }
  return outputs;
}

}  // namespace

std::vector<Bytes> made_up_inputs(const Artifacts& artifacts, uint32_t seed) {
  const NumberFormat& format = artifacts.arch.format();
  const bool has_digits = Target(artifacts.arch).has(Capability::Digits);
  std::mt19937 random(seed);
  std::vector<Bytes> inputs;
  for (const Region& entry : artifacts.inputs) {
    std::vector<Scalar> values(entry.size * artifacts.arch.array_size);
    for (Scalar& value : values) {
      const double share = static_cast<double>(random()) / std::mt19937::max();
      value = format.from_real(has_digits ? (2 * share - 1) * format.largest() : share);
    }
    inputs.push_back(format.store(values));
  }
  return inputs;
}

int64_t confirm_on_rtl(const Artifacts& artifacts, const RtlDeviceOptions& options) {
  Emulator emulator;
  RtlDevice rtl(options);
  SYSTOLA_CHECK(run_once(rtl, artifacts) == run_once(emulator, artifacts),
                "the RTL and the emulator give different outputs at array size {}", artifacts.arch.array_size);
  return rtl.run_cycles().back();
}

}  // namespace systola
