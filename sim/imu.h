#pragma once

#include <vector>

#include "sensors/messages.h"
#include "sim/simulator.h"

namespace cairn {

// An IMU that is fixed to the lidar. By default it is perfect.
struct SimulatedImu {
  // With the errors of a MEMS unit, and mounted askew, off the lidar's centre.
  static SimulatedImu Mems(uint64_t seed);

  // The readings between these times. Each follows from its number alone.
  std::vector<ImuMessage> Read(const Trajectory& world_from_lidar, double from_s,
                               double to_s) const;

  double rate_hz = 200;
  Pose lidar_from_imu = Pose::Identity();
  double delay_s = 0;  // By which its stamps are late.
  Eigen::Vector3d gyroscope_bias = Eigen::Vector3d::Zero();
  Eigen::Vector3d accelerometer_bias = Eigen::Vector3d::Zero();
  // Of one reading.
  float gyroscope_noise = 0;
  float accelerometer_noise = 0;
  uint64_t seed = 0;
};

}  // namespace cairn
