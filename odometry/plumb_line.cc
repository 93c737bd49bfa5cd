#include "odometry/plumb_line.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "geometry/lie.h"

namespace cairn {

std::optional<Pose> PlumbLine::Observe(const DownsampledScan& scan, const ScanResult& result) {
  constexpr size_t kMostScans = 1024;  // After these, odometry's own tilt would creep in.
  Eigen::Vector3f sum = Eigen::Vector3f::Zero();
  for (const ImuSample& sample : scan.imu) sum += sample.acceleration;
  if (sum.isZero() || result.state != TrackingState::kTracking || scans_ >= kMostScans) {
    return std::nullopt;
  }
  const Eigen::Matrix3d odom_from_scan = result.odom_from_scan.linear();
  const Eigen::Vector3d mean = odom_from_scan * sum.cast<double>() / scan.imu.size();
  const Eigen::Vector3d velocity = odom_from_scan * result.velocity.head<3>();
  const double elapsed_s = result.time_s - std::exchange(last_time_s_, result.time_s);
  if (++scans_ == 1) {
    first_velocity_ = velocity;
  } else {
    impulse_ += mean * std::clamp(elapsed_s, 0.0, 1.0);
  }
  if (!std::has_single_bit(scans_)) return std::nullopt;
  // Over a short time, the noise of the velocities outweighs their change.
  const Eigen::Vector3d up = impulse_.norm() < 10 ? Eigen::Vector3d(impulse_ + 0.1 * mean)
                                                  : impulse_ - (velocity - first_velocity_);
  return Pose(LeastRotation(up, Eigen::Vector3d::UnitZ()));
}

}  // namespace cairn
