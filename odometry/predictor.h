#pragma once

#include <optional>
#include <vector>

#include "odometry/other_odometry.h"
#include "odometry/settings.h"
#include "odometry/verdict.h"

namespace cairn {

// What is known of the motion to a scan before it is registered. Its hypotheses point to its `imu`.
struct Outlook {
  const MotionHypothesis& likeliest() const {
    return *std::ranges::max_element(motions, {}, &MotionHypothesis::log_weight);
  }

  // In a lift, the lidar is sure that nothing moves. Two sensors that agree against it know better.
  bool Outvotes(const Hypothesis& match) const;

  double from_s = 0;
  double seconds = 0;
  Pose odom_from_last = Pose::Identity();
  std::optional<InertialMotion> imu;
  std::optional<OtherOdometry::Step> other;
  Transition smooth;
  std::optional<Prediction> inertial;
  std::vector<MotionHypothesis> motions;  // In the order in which they are tried.
};

// The filter's prediction: every account of the motion, with the noise that the run has shown.
class Predictor {
 public:
  // The usual time between scans.
  double period_s() const { return period_s_; }
  void SetPeriod(double period_s) { period_s_ = period_s; }

  // At the first scan. `prior` is other odometry's pose.
  void Start(const std::optional<Pose>& prior) { other_.Advance(prior); }

  // Fills in an outlook that has its times and its IMU. `up` is in the lidar's frame.
  void Predict(const Belief& last, const Eigen::Vector3d& up, const std::optional<Pose>& prior,
               Outlook& outlook);

  bool trusts_imu() const { return imu_trust_ > kFilter.imu_trusted; }

  // After any scan that fits.
  void LearnTrust(const Outlook& outlook, const Pose& odom_from_scan);
  // After any scan that surely fits.
  void LearnMotion(const Outlook& outlook, const Hypothesis& match);
  // After two that were well constrained. Returns how far the IMU has missed the position by.
  std::optional<double> LearnSensors(const Outlook& outlook, const Verdict& verdict);

 private:
  void AddOtherOdometry(const Belief& last, const SmoothMotion& agile, Outlook& outlook);

  MotionLearner learner_;
  NoiseScale imu_noise_{0.01, 1e4, 10};
  double imu_trust_ = 0;
  OtherOdometry other_;
  double period_s_ = 0.1;
  // The last step that was well constrained. It took no time if there is none.
  Vector6d last_step_ = Vector6d::Zero();
  double last_step_s_ = 0;
  bool has_other_jumped_ = false;  // In the last step.
};

}  // namespace cairn
