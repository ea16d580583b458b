#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "graph/tensor.h"

namespace systola {

/// Samples that are made when they are asked for, so that a folder of pictures need never be in memory at once. Each
/// has one tensor for each input. Several threads may ask at a time, and a copy of the stream is cheap.
class SampleStream {
 public:
  using Sample = std::vector<Tensor>;

  struct Iterator {
    const SampleStream* stream = nullptr;
    size_t index = 0;

    bool operator==(const Iterator&) const = default;
    Sample operator*() const { return (*stream)[index]; }
    void operator++() { ++index; }
  };

  SampleStream() = default;
  SampleStream(size_t count, std::function<Sample(size_t)> make) : count_(count), make_(std::move(make)) {}

  /// Of samples that are in memory already.
  SampleStream(std::vector<Sample> held);  // NOLINT(google-explicit-constructor)

  size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }

  /// Makes the sample again on every call. Refuses one whose file is damaged.
  Sample operator[](size_t index) const { return make_(index); }

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, count_}; }

  /// What `change` makes of each sample, again when it is asked for.
  SampleStream map(std::function<Sample(Sample)> change) const;

  /// Makes every sample now, and keeps them in a temporary file. For samples that take long to make.
  SampleStream stored() const;

 private:
  size_t count_ = 0;
  std::function<Sample(size_t)> make_;
};

}  // namespace systola
