#pragma once

#include <optional>

#include "odometry/smooth_motion.h"

namespace cairn {

// Another system's odometry, as a measurement of each step. Its errors are learnt axis by axis, so
// wheels that know nothing of height or tilt come to count only for the rest.
class OtherOdometry {
 public:
  struct Step {
    Pose last_from_next = Pose::Identity();
    Matrix6d covariance = Matrix6d::Identity();
  };

  // Takes its pose at the next scan, if it has one.
  std::optional<Step> Advance(const std::optional<Pose>& pose);

  // After the lidar has measured the same step.
  void Observe(const Step& step, const Pose& last_from_next);

 private:
  std::optional<Pose> last_;
  NoiseScale scale_{0.01, 1000};
};

}  // namespace cairn
