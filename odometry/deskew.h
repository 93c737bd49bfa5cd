#pragma once

#include <algorithm>
#include <vector>

#include "ndt/correction.h"
#include "odometry/inertial_motion.h"

namespace cairn {

// What is known of a sweep apart from the state in its middle.
struct SweepModel {
  double time_s = 0;
  double sweep_s = 0;  // In which the phases pass. Negative if they run backwards.
  double elevation_rad = 0;
  const InertialMotion* imu = nullptr;  // Without one, the twist is constant.
};

// Moves a point to where a true sensor would have seen it from the middle of the sweep.
class Deskew {
 public:
  Deskew(const State& state, const SweepModel& sweep);

  bool IsNone() const { return path_.empty() && even_.IsNone(); }

  Eigen::Vector3f operator()(const Eigen::Vector3f& point, float phase) const {
    Eigen::Vector3f moved = even_.IsNone() ? point : even_(point, phase);
    if (path_.empty()) return moved;
    const float at = std::clamp((phase + 0.5F) * kSteps, 0.F, kSteps - 1e-3F);
    const auto step = static_cast<int>(at);
    const Eigen::Vector3f before = path_[step] * moved;
    return before + (at - static_cast<float>(step)) * (path_[step + 1] * moved - before);
  }

 private:
  static constexpr int kSteps = 32;

  Correction even_;
  std::vector<Eigen::Isometry3f> path_;  // With an IMU: the poses in the sweep, from its middle.
};

}  // namespace cairn
