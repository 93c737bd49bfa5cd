#pragma once

#include <cmath>

#include "cairn/pose.h"

namespace cairn {

// How a point moves per radian by which its beam is raised.
inline Eigen::Vector3f Upwards(const Eigen::Vector3f& point) {
  const float flat_m = point.head<2>().norm();
  const float slope = point.z() / (flat_m + 1e-20F);
  return {-slope * point.x(), -slope * point.y(), flat_m};
}

// Moves a point to where a true sensor would have seen it from the middle of the sweep.
class Correction {
 public:
  Correction() = default;
  // `sweep_motion` is the sensor's twist over the whole sweep.
  explicit Correction(const Vector6d& sweep_motion, double elevation_rad = 0)
      : shift_(sweep_motion.head<3>().cast<float>()),
        rotation_(sweep_motion.tail<3>().cast<float>()),
        elevation_rad_(static_cast<float>(elevation_rad)),
        is_moving_(!sweep_motion.isZero(0)) {}

  bool IsNone() const { return !is_moving_ && elevation_rad_ == 0; }

  Eigen::Vector3f operator()(const Eigen::Vector3f& point, float phase) const {
    if (!is_moving_) return point + elevation_rad_ * Upwards(point);
    // Exp(phase * sweep_motion) * point, to third order.
    const Eigen::Vector3f velocity = shift_ + rotation_.cross(point);
    const Eigen::Vector3f curve = rotation_.cross(velocity);
    return point + phase * (velocity + phase / 2 * (curve + phase / 3 * rotation_.cross(curve))) +
           elevation_rad_ * Upwards(point);
  }

 private:
  Eigen::Vector3f shift_ = Eigen::Vector3f::Zero();
  Eigen::Vector3f rotation_ = Eigen::Vector3f::Zero();
  float elevation_rad_ = 0;
  bool is_moving_ = false;
};

}  // namespace cairn
