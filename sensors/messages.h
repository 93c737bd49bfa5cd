#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "cairn/pose.h"

namespace cairn {

// What sensors other than the lidar say, in their own frames.

struct ImuMessage {
  double time_s = 0;
  std::string frame;
  Eigen::Vector3d angular_velocity;
  Eigen::Vector3d acceleration;  // Zero if there is none.
};

// In any unit.
inline bool IsPossible(const ImuMessage& reading) {
  return std::isfinite(reading.time_s) && reading.angular_velocity.norm() < 1e5 &&
         reading.acceleration.norm() < 1e5;
}

struct StampedPose {
  double time_s = 0;
  std::string parent;
  std::string child;
  Pose parent_from_child = Pose::Identity();
};

// A leading slash makes no difference to a frame or a topic.
inline std::string WithoutSlash(std::string_view name) {
  return std::string(name.substr(name.starts_with('/') ? 1 : 0));
}

}  // namespace cairn
