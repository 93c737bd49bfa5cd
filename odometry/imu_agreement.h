#pragma once

#include <algorithm>

namespace cairn {

// How far the IMU has missed the lidar's positions by, in the first steps of a pass over the scans.
// It tells which of two calibrations is the better.
class ImuAgreement {
 public:
  // Takes a step that has moved the scene by `reach_m`. A calibration shows only in motion, so
  // a slow sensor needs more steps.
  void Observe(double time_s, double reach_m, double miss_m) {
    constexpr double kEnoughM = 150;
    constexpr double kOutlierM = 0.1;
    if (reach_m_ >= kEnoughM) return;
    reach_m_ += reach_m;
    sum_m_ += std::min(miss_m, kOutlierM);
    ++steps_;
    until_s_ = time_s;
  }

  // The time of the last step that counts. Zero if there is none.
  double until_s() const { return until_s_; }

  bool IsClearlyWorseThan(const ImuAgreement& other) const {
    constexpr double kClearly = 1.1;
    return sum_m_ * other.steps_ > kClearly * other.sum_m_ * steps_;
  }

 private:
  double reach_m_ = 0;
  double sum_m_ = 0;
  int steps_ = 0;
  double until_s_ = 0;
};

}  // namespace cairn
