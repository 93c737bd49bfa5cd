#pragma once

#include <string>

#include "sim/simulator.h"

namespace cairn {

// A pinhole camera that looks along a lidar's x, from just behind it. It is like KITTI's at half
// the size.
struct SimulatedCamera {
  static constexpr int kWidth = 620;
  static constexpr int kHeight = 188;

  static Eigen::Matrix3d Intrinsics();
  static Pose CameraFromLidar();

  // What stands still, in the sun and with shadows, as a binary PPM file. The weather follows from
  // the seed.
  static std::string Render(const Simulator& simulator, const Pose& world_from_lidar,
                            uint64_t seed);
};

}  // namespace cairn
