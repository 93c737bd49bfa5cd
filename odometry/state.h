#pragma once

#include "cairn/pose.h"

namespace cairn {

// The filter's state at one moment. It is the same with or without an IMU.
struct State {
  // Where each part's error begins in a Vector. The pose's is a motion in its own frame, and the
  // IMU's rotation's is in the lidar's axes.
  enum Index {
    kPosition = 0,
    kRotation = 3,
    kVelocity = 6,
    kAngularVelocity = 9,
    kGyroscopeBias = 12,
    kAccelerometerBias = 15,
    kImuRotation = 18,
    kImuDelay = 21,
    kGravity = 22,
    kSize = 25,
  };
  static constexpr int kMoving = 12;  // The pose and the twist.
  using Vector = Eigen::Matrix<double, kSize, 1>;
  using Matrix = Eigen::Matrix<double, kSize, kSize>;

  State Plus(const Vector& error) const;
  Vector Minus(const State& other) const;

  Pose pose = Pose::Identity();       // odom_from_lidar
  Vector6d twist = Vector6d::Zero();  // Per second, in the lidar's frame.
  // In the lidar's axes.
  Eigen::Vector3d gyroscope_bias = Eigen::Vector3d::Zero();
  Eigen::Vector3d accelerometer_bias = Eigen::Vector3d::Zero();
  Pose lidar_from_imu = Pose::Identity();
  double imu_delay_s = 0;
  Eigen::Vector3d gravity = Eigen::Vector3d::Zero();  // In the odom frame. Zero until it is felt.
};

using Vector12d = Eigen::Matrix<double, State::kMoving, 1>;
using Matrix12d = Eigen::Matrix<double, State::kMoving, State::kMoving>;

struct Belief {
  State mean;
  State::Matrix covariance = State::Matrix::Zero();

  Matrix6d PoseCovariance() const { return covariance.topLeftCorner<6, 6>(); }
  // Forgets what is known of some errors, and gives each this standard deviation.
  void Reset(int first, const Eigen::VectorXd& sigmas);
};

// What a model of motion makes of a state after some time.
struct Transition {
  State next;
  // Of the next pose and twist, by the state before.
  Eigen::Matrix<double, State::kMoving, State::kSize> jacobian = decltype(jacobian)::Identity();
  Matrix12d noise = Matrix12d::Zero();
  double seconds = 0;
};

// A belief before its scan, which still knows how it stands to the last pose.
class Prediction {
 public:
  Prediction(const Belief& last, const Transition& transition);

  const Belief& belief() const { return belief_; }
  const Matrix6d& step_covariance() const { return step_covariance_; }

  // Of a measurement of the step from the last pose.
  double Chi2OfStep(const Pose& step, const Matrix6d& covariance) const;
  Prediction GivenStep(const Pose& step, const Matrix6d& covariance) const;

  // After a measurement with this information on the pose and twist has moved them by `change`.
  Belief Updated(const Vector12d& change, const Matrix12d& information) const;

 private:
  Vector6d InnovationOf(const Pose& step) const;

  Belief belief_;
  Pose odom_from_last_;
  Matrix6d step_covariance_;
  Eigen::Matrix<double, State::kSize, 6> state_by_step_;  // Their covariance.
};

}  // namespace cairn
