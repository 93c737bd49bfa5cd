#pragma once

#include <optional>
#include <vector>

#include "slam/frame.h"

namespace cairn {

// Finds which way is up in the odom frame: by gravity, or else by the ground.
class Leveller {
 public:
  // Now and then, early in a run: the least rotation that makes the odom frame level.
  std::optional<Pose> Observe(const Frame& frame);
  // By all scans so far.
  std::optional<Pose> LevelFromOdom() const;

 private:
  size_t scans_ = 0;
  Eigen::Vector3d gravity_ = Eigen::Vector3d::Zero();
  bool is_gravity_confirmed_ = false;
  bool is_mounted_ = false;
  std::vector<Eigen::Vector3d> ground_normals_;
};

}  // namespace cairn
