#pragma once

#include <optional>

#include "cairn/slam.h"
#include "ndt/downsampled_scan.h"
#include "odometry/imu_check.h"

namespace cairn {

// The IMU of a run: its readings on the filter's clock, and how far they are trusted.
class InertialUnit {
 public:
  // For another pass over the same scans, which starts from what `state` has found.
  InertialUnit Rewound(const State& state) const;

  // Takes the readings of a scan at this time. The first bring the IMU's part of the belief.
  void Receive(const DownsampledScan& scan, double time_s, Belief& belief);

  // Empty unless the readings are trusted, and cover some of this time.
  std::optional<InertialMotion> Motion(double from_s, double to_s) const;

  // After a step that the lidar has measured well. Returns whether the calibration is now so
  // different that the scans so far would have come out better with it.
  bool Observe(const ImuCheck::Step& step, Belief& belief);
  // When tracking fails before the readings could be checked, they may be the cause. So once, they
  // are left out until the lidar alone has told their units. Returns whether that is now.
  bool Doubt();
  // When it fails without them too, they were not. Returns whether they are taken back now.
  bool Acquit();
  void ForgetBefore(double time_s);

  bool is_settled() const { return stream_.empty() || check_.is_decided(); }
  bool is_gravity_confirmed() const { return check_.is_accelerometer_confirmed(); }
  const ImuStream& stream() const { return stream_; }
  const ImuScales& scales() const { return scales_; }
  std::optional<ImuCalibration> Report(const State& state) const;

 private:
  void Start(Belief& belief) const;

  ImuStream stream_;
  ImuScales scales_;
  ImuCheck check_;
  std::optional<Pose> declared_;  // lidar_from_imu
  std::optional<State> start_;    // Whose calibration this pass began with.
  Eigen::Vector3d base_up_ = Eigen::Vector3d::Zero();
  bool has_acceleration_ = false;
  bool may_doubt_ = true;
  std::optional<ImuScales> doubted_;  // The scales before that.
};

}  // namespace cairn
