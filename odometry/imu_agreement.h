#pragma once

#include <algorithm>
#include <vector>

namespace cairn {

// How far the IMU has missed the lidar's positions by, in the first steps of a pass over the scans.
// It tells which of two calibrations is the better.
class ImuAgreement {
 public:
  // Takes a step that has moved the scene by `reach_m`.
  void Observe(double reach_m, double miss_m) {
    constexpr size_t kMostSteps = 600;  // No more can pass again.
    constexpr double kOutlierM = 0.1;
    if (sums_m_.size() > kMostSteps) return;
    sums_m_.push_back(sums_m_.back() + std::min(miss_m, kOutlierM));
    reach_m_ += reach_m;
  }

  // These compare the steps that both have had.
  bool IsClearlyWorseThan(const ImuAgreement& other) const { return Exceeds(other, 1.1); }

  // Whether more steps of this one are not needed. A calibration shows only in motion.
  bool IsToldFrom(const ImuAgreement& other) const {
    constexpr double kEnoughM = 150;
    return sums_m_.size() >= other.sums_m_.size() ||
           (reach_m_ >= kEnoughM && (IsClearlyWorseThan(other) || !Exceeds(other, 1)));
  }

 private:
  bool Exceeds(const ImuAgreement& other, double factor) const {
    const size_t steps = std::min(sums_m_.size(), other.sums_m_.size()) - 1;
    return sums_m_[steps] > factor * other.sums_m_[steps];
  }

  std::vector<double> sums_m_ = {0};  // Of the misses, by the number of steps.
  double reach_m_ = 0;
};

}  // namespace cairn
