#pragma once

#include <cstdint>
#include <vector>

#include "runtime/device.h"

namespace systola {

/// Runs everything on two devices, answers with the first one's outputs, and counts the runs in which they differ.
class ComparedDevice : public Device {
 public:
  /// Both must outlive this.
  ComparedDevice(Device& device, Device& reference) : device_(device), reference_(reference) {}

  void load(const Artifacts& artifacts) override {
    device_.load(artifacts);
    reference_.load(artifacts);
  }

  void start(const std::vector<Bytes>& inputs) override {
    device_.start(inputs);
    reference_.start(inputs);
  }

  std::vector<Bytes> finish() override {
    std::vector<Bytes> outputs = device_.finish();
    if (outputs != reference_.finish()) ++differing_runs_;
    return outputs;
  }

  bool select(size_t program) override { return device_.select(program) && reference_.select(program); }

  int64_t differing_runs() const { return differing_runs_; }

 private:
  Device& device_;
  Device& reference_;
  int64_t differing_runs_ = 0;
};

}  // namespace systola
