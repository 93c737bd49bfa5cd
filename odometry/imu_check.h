#pragma once

#include <deque>

#include "odometry/inertial_motion.h"

namespace cairn {

// Finds an IMU's units, signs, axes and delay by comparing its readings with the lidar's steps. The
// filter refines the last two, but only from nearby.
class ImuCheck {
 public:
  // A step that the lidar has measured well.
  struct Step {
    double from_s = 0;
    double to_s = 0;
    Pose odom_from_start = Pose::Identity();
    Pose odom_from_end = Pose::Identity();
  };

  // Returns whether it is time to judge again.
  bool Add(const Step& step);
  void ForgetBefore(double time_s) {
    while (first_time_s() < time_s) steps_.pop_front();
  }
  // The readings from this time on are needed.
  double first_time_s() const { return steps_.empty() ? INFINITY : steps_.front().from_s; }
  // Whether enough motion has confirmed the IMU, or enough has refuted it.
  bool is_decided() const { return is_decided_; }

  // Whether the accelerometer has explained accelerations that the lidar saw.
  bool is_accelerometer_confirmed() const { return is_accelerometer_confirmed_; }

  // Changes the scales, and the state's rotation and delay of the IMU, where the steps clearly
  // contradict them. Returns whether it did. `base_up` is in the lidar's frame; zero if unknown.
  bool Judge(const ImuStream& stream, const Eigen::Vector3d& base_up, ImuScales& scales,
             State& state);

  // The accelerometer's scale by the size of its readings, and by which way is up.
  static double ScaleAtRest(const ImuStream& stream, const Eigen::Vector3d& base_up,
                            const State& state);

 private:
  struct GyroscopeFit;

  GyroscopeFit FitGyroscope(const ImuStream& stream, double scale, const State& state,
                            bool is_free) const;
  bool JudgeGyroscope(const ImuStream& stream, ImuScales& scales, State& state);
  // The median square of what the readings leave unexplained of the lidar's accelerations.
  double AccelerationMisfit(const ImuStream& stream, const ImuScales& scales,
                            const State& state) const;
  bool TurnAboutOnlyAxis(const ImuStream& stream, const ImuScales& scales, State& state) const;
  double JudgeAccelerometer(const ImuStream& stream, const Eigen::Vector3d& base_up,
                            ImuScales scales, const State& state);

  std::deque<Step> steps_;
  size_t count_ = 0;
  Eigen::Vector3d main_axis_ = Eigen::Vector3d::Zero();  // If the lidar rotates about no other.
  bool is_decided_ = false;
  bool is_accelerometer_confirmed_ = false;
};

}  // namespace cairn
