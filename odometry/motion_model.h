#pragma once

#include <optional>
#include <vector>

#include "ndt/downsampled_scan.h"

namespace cairn {

// Where the sensor may be at the next scan: by the prior, by the gyroscope, or by its last step.
class MotionModel {
 public:
  const Pose& odom_from_last() const { return odom_from_last_; }

  // Zero if it is not known.
  double SecondsTo(const DownsampledScan& scan) const;

  // The likeliest first.
  std::vector<Pose> Guesses(const DownsampledScan& scan) const;

  // The twist per second that leads to this pose of the scan.
  Vector6d VelocityTo(const DownsampledScan& scan, const Pose& odom_from_scan) const;

  // If the gyroscope has proved right: takes what is uneven in its turn out of the scan's sweep,
  // and returns the even rest.
  std::optional<Eigen::Vector3d> EvenOutTurn(DownsampledScan& scan, double sweep_s) const;

  // Before the second scan, if its step is known already.
  void SetStep(const DownsampledScan& scan, const Pose& odom_from_scan);

  // A pose that is only a guess leaves the velocity as it was.
  void Advance(const DownsampledScan& scan, const Pose& odom_from_scan, bool is_measured);

 private:
  Pose odom_from_last_ = Pose::Identity();
  double last_time_s_ = 0;
  std::optional<Pose> last_prior_;
  Vector6d step_ = Vector6d::Zero();  // The twist between the last two measured poses.
  double step_s_ = 0;
  bool gyroscope_agrees_ = false;
};

}  // namespace cairn
