#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/ros/incoming.h"

namespace cairn {

// Writes the ROS messages that Cairn publishes, for either ROS.
class MessageEncoder {
 public:
  explicit MessageEncoder(Encoding encoding) : encoding_(encoding) {}

  std::string Transforms(std::span<const StampedPose> transforms) const;

  // The covariance is of a motion of the child in its own frame, over `step_s`.
  std::string Odometry(const StampedPose& pose, const Matrix6d& covariance,
                       const Vector6d& velocity, double step_s) const;
  std::string PoseWithCovariance(const StampedPose& pose, const Matrix6d& covariance) const;

  std::string Path(double time_s, const std::string& frame,
                   std::span<const StampedPose> poses) const;
  // x, y, z, intensity, rgb and label.
  std::string Cloud(const std::string& frame, const Scan& cloud) const;
  // x, y, z, intensity and time, as a driver gives them.
  std::string Sweep(const std::string& frame, const Scan& scan) const;
  std::string Imu(const ImuMessage& reading) const;
  // A MarkerArray with a line between each two points.
  std::string Lines(double time_s, const std::string& frame,
                    std::span<const Eigen::Vector3d> ends) const;

  struct Grid {
    double pixel_m = 0;
    Eigen::Vector2d origin = Eigen::Vector2d::Zero();
    uint32_t width = 0;
    std::vector<int8_t> values = {};  // Row by row: 0 free, 100 occupied, -1 unknown.
  };
  std::string OccupancyGrid(double time_s, const std::string& frame, const Grid& grid) const;

  std::string Diagnostics(double time_s, bool is_ok, const std::string& message,
                          std::span<const std::pair<std::string, std::string>> values) const;

 private:
  Encoding encoding_;
};

}  // namespace cairn
