#pragma once

#include <optional>

#include "cairn/slam.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// Finds gravity in the odom frame. What an accelerometer adds up to is gravity times the time, plus
// the change of velocity, which odometry tells.
class PlumbLine {
 public:
  // Now and then, early in a run: the least turn that makes the odom frame level.
  std::optional<Pose> Observe(const DownsampledScan& scan, const ScanResult& result);

 private:
  Eigen::Vector3d impulse_ = Eigen::Vector3d::Zero();
  Eigen::Vector3d first_velocity_ = Eigen::Vector3d::Zero();
  double last_time_s_ = 0;
  size_t scans_ = 0;
};

}  // namespace cairn
