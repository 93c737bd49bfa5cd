#pragma once

namespace cairn {

// What the filter assumes of the world. A density is the standard deviation that white noise adds
// to its integral in a second.
struct FilterSettings {
  // Before anything is known.
  double speed_mps = 8;
  double angular_speed_radps = 0.5;

  // A sudden manoeuvre. Smooth motion has less, which is learnt from the run.
  double acceleration_density = 1.5;          // m/s, along the ground.
  double angular_acceleration_density = 0.7;  // rad/s, about the vertical.
  double off_ground_share = 0.35;             // Of those, for climbing, rolling and pitching.

  // A MEMS IMU. One that shakes has more, which is learnt too.
  double gyroscope_density = 1e-3;      // rad
  double accelerometer_density = 0.01;  // m/s
  double gyroscope_density_per_radps = 3e-3;
  double accelerometer_density_per_radps = 0.03;
  double gyroscope_bias_radps = 0.02;
  double accelerometer_bias_mps2 = 0.1;
  double gyroscope_bias_density = 1e-4;
  double accelerometer_bias_density = 1e-3;
  double imu_rotation_rad = 0.007;  // The error of its mounting.
  double imu_delay_s = 0.03;
  double imu_delay_density = 1e-4;
  double gravity_mps2 = 9.81;
  double gravity_density = 2e-3;  // The odom frame tilts as it drifts.

  // Other odometry, as a share of each step, until its errors have been seen.
  double odometry_error = 0.05;

  // The log odds that an IMU which has explained the motion so far is right about the next step:
  // those from which it counts as trusted, and the most that it can earn.
  double imu_trusted = 10;
  double most_imu_trust = 40;

  // An innovation of the pose exceeds this once in a thousand times.
  double chi2_gate = 22.5;
  // A pose is believed if it is this many times as likely as any rival.
  double odds = 100;
};

inline constexpr FilterSettings kFilter;

}  // namespace cairn
