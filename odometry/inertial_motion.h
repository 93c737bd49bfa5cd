#pragma once

#include "odometry/smooth_motion.h"
#include "odometry/state.h"
#include "sensors/imu_stream.h"

namespace cairn {

// As in ImuCalibration.
struct ImuScales {
  double gyroscope = 1;
  double accelerometer = 0;

  bool operator==(const ImuScales&) const = default;
};

// Motion by an IMU's readings, preintegrated as by Forster, Carlone, Dellaert and Scaramuzza.
// Times are on the lidar's clock. Without an accelerometer, the velocity follows a SmoothMotion.
class InertialMotion {
 public:
  // The stream must outlive this object, and not be empty.
  InertialMotion(const ImuStream& stream, const ImuScales& scales)
      : stream_(&stream), scales_(scales) {}

  // The mean alone, in either direction of time.
  State Coast(const State& state, double from_s, double to_s) const;

  // `noise_factors` scale the variances of the accelerometer's and the gyroscope's axes. Where
  // readings are missing or saturated, the noise is that of `unfelt`.
  Transition Advance(const State& state, double from_s, double to_s, const Vector6d& noise_factors,
                     const SmoothMotion& unfelt) const;

  // What the readings add up to, in the lidar's axes at the start, without gravity.
  struct Delta {
    Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
    Eigen::Vector3d velocity = Eigen::Vector3d::Zero();
    Eigen::Vector3d position = Eigen::Vector3d::Zero();
    Eigen::Vector3d last_angular_velocity = Eigen::Vector3d::Zero();
  };
  Delta Integrate(const State& state, double from_s, double to_s) const;

 private:
  struct Step;

  template <class Visit>
  Delta Integrate(const State& state, double from_s, double to_s, const Visit& visit) const;
  State Moved(const State& state, const Delta& delta, double seconds) const;
  bool FeelsGravity(const State& state) const {
    return scales_.accelerometer != 0 && !state.gravity.isZero();
  }

  const ImuStream* stream_;
  ImuScales scales_;
};

}  // namespace cairn
