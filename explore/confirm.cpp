#include "explore/confirm.h"

#include <random>

#include "sim/emulator.h"
#include "support/error.h"

namespace systola {
namespace {

std::vector<Bytes> run_once(Device& device, const Artifacts& artifacts) {
  device.load(artifacts);
  device.start(made_up_inputs(artifacts, 0));
  return device.finish();
}

}  // namespace

std::vector<Bytes> made_up_inputs(const Artifacts& artifacts, uint32_t seed) {
  const NumberFormat& format = artifacts.arch.format();
  std::mt19937 random(seed);
  std::vector<Bytes> inputs;
  for (const Region& entry : artifacts.inputs) {
    std::vector<Scalar> values(entry.size * artifacts.arch.array_size);
    for (Scalar& value : values) value = format.from_real(static_cast<double>(random()) / std::mt19937::max());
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
