#pragma once

#include "odometry/state.h"

namespace cairn {

// The standard deviations of a twist before anything is known. `up` is in the lidar's frame.
Vector6d UnknownTwist(const Eigen::Vector3d& up);

// Motion without an IMU: each axis of the twist is a Gauss-Markov process.
struct SmoothMotion {
  // Of a sudden manoeuvre. `up` is in the lidar's frame.
  static SmoothMotion Agile(const Eigen::Vector3d& up);
  // Wider than both this and `agile`.
  SmoothMotion Widened(const SmoothMotion& agile) const;

  Transition Advance(const State& state, double seconds) const;

  Vector6d noise = Vector6d::Zero();     // The squared density of the acceleration.
  Vector6d memory_s = Vector6d::Ones();  // The time in which a velocity fades to 1/e.
  Vector6d usual = Vector6d::Zero();     // The twist that it fades to.
};

// The factor by which some noise exceeds what was assumed, learnt from the errors that it causes.
class NoiseScale {
 public:
  NoiseScale(double least, double most, double first = 1)
      : least_(least), most_(most), factors_(Vector6d::Constant(first)) {}

  const Vector6d& factors() const { return factors_; }

  // Takes the squared errors over the variances that the present factors led one to expect.
  void Observe(const Vector6d& ratios);

 private:
  double least_;
  double most_;
  Vector6d factors_;
  double count_ = 0;
};

// Learns how smoothly this sensor moves: a car keeps its speed, a hand sways to and fro.
class MotionLearner {
 public:
  SmoothMotion Model(const SmoothMotion& agile) const;

  // After a step. `predicted` came from Model. `unseen` is how far each axis was only predicted.
  void Observe(const Transition& predicted, const Pose& odom_from_last, const Pose& odom_from_scan,
               const Vector6d& unseen);

 private:
  NoiseScale scale_{0.003, 100};
  Vector6d last_twist_ = Vector6d::Zero();
  // Running sums over the steps' mean twists.
  Vector6d squares_ = Vector6d::Zero();
  Vector6d squared_changes_per_s_ = Vector6d::Zero();
  Vector6d usual_ = Vector6d::Zero();
  bool has_step_ = false;
};

}  // namespace cairn
