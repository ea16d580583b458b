#pragma once

#include <cmath>
#include <cstdint>

namespace systola {

/// The RMS of some errors over that of the exact values, or over 1 if those are all zero.
class RelativeError {
 public:
  void add(double exact, double found) {
    errors_ += (found - exact) * (found - exact);
    squares_ += exact * exact;
    ++count_;
  }

  double value() const {
    return count_ == 0 ? 0 : std::sqrt(errors_ / (squares_ > 0 ? squares_ : static_cast<double>(count_)));
  }

 private:
  double errors_ = 0;
  double squares_ = 0;
  int64_t count_ = 0;
};

}  // namespace systola
