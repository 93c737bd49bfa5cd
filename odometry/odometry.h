#pragma once

#include <optional>
#include <utility>

#include "cairn/options.h"
#include "cairn/slam.h"
#include "odometry/imu_agreement.h"
#include "odometry/imu_rate.h"
#include "odometry/inertial_unit.h"
#include "odometry/predictor.h"
#include "odometry/self_calibration.h"

namespace cairn {

// Step 2, register: follows the sensor in the odom frame with an iterated error-state Kalman
// filter.
class Odometry {
 public:
  explicit Odometry(const SensorOptions& options) : calibration_(options) {}

  // Predicts, searches and updates. Deskews the scan in place.
  ScanResult Track(DownsampledScan& scan, const GridLevels& map);

  // After each Track. It is apart so that the pose need not wait for it.
  void Calibrate() { Note(calibration_.Commit()); }

  // After a scan that was lost: makes it the first of a new map.
  void StartPiece(const DownsampledScan& scan, float cell_m, ScanResult& result);

  // Whether the scans so far would come out better with what has been found since the first.
  bool wants_rewind() const { return wants_rewind_; }
  // Whether it may yet.
  bool is_calibrating() const {
    return !calibration_.is_settled() || !imu_.is_settled() || !first_twist_;
  }
  // Takes the last of the evidence into account, when there will be no more.
  void Conclude() { Note(calibration_.Conclude()); }
  // For another pass over the same scans.
  Odometry Rewound() const;

  // A new correction of the beams' elevation is none if it makes the lidar agree less with the IMU.
  // So it calls for a rewind only after it has been judged, by what a Rewound copy makes of it.
  bool has_new_elevation() const { return old_elevation_rad_.has_value(); }
  const ImuAgreement& imu_agreement() const { return imu_agreement_; }
  void JudgeElevation(const ImuAgreement& with_it);

  // At the last scan, on a clock of its own that has no faults.
  TimedState state() const { return {belief_.mean, time_s_, imu_.scales()}; }
  // Of the last scan's registration alone.
  const Matrix6d& lidar_covariance() const { return lidar_covariance_; }
  const InertialUnit& imu() const { return imu_; }
  const SelfCalibration& calibration() const { return calibration_; }

 private:
  explicit Odometry(SelfCalibration calibration) : calibration_(std::move(calibration)) {}

  double SecondsTo(const DownsampledScan& scan);
  SweepModel SweepOf(const DownsampledScan& scan, const InertialMotion* imu) const;
  void Begin(DownsampledScan& scan, const GridLevels& map, ScanResult& result);
  void Register(DownsampledScan& scan, const GridLevels& map, const Outlook& outlook,
                ScanResult& result);
  void Lose(const Outlook& outlook, const Verdict& verdict);
  // Returns whether a motion is left free.
  bool Update(const Outlook& outlook, const Verdict& verdict, ScanResult& result);
  // Hands a well constrained scan to all that learns from it.
  void Observe(const DownsampledScan& scan, const Outlook& outlook, const Verdict& verdict);
  void Note(const SelfCalibration::Change& change);

  Belief belief_;
  Predictor predictor_;
  InertialUnit imu_;
  UsualFit usual_fit_;
  SelfCalibration calibration_;
  ImuAgreement imu_agreement_;
  std::optional<double> old_elevation_rad_;

  Eigen::Vector3d up_ = Eigen::Vector3d::UnitZ();  // In the lidar's frame.
  Pose odom_from_fitted_ = Pose::Identity();       // The last scan that was not lost.
  Matrix6d lidar_covariance_ = Matrix6d::Identity();
  std::optional<Vector6d> first_twist_;  // Once the second scan has told it.
  std::optional<double> last_stamp_s_;
  double time_s_ = 0;
  double travel_m_ = 0;
  // Of the last scan.
  bool was_constrained_ = false;  // It surely fitted, and left no motion free.
  bool was_proven_ = false;       // It left no motion free, in a map that was no longer young.
  bool was_carried_ = false;      // It was lost, and another sensor gave its pose.
  bool was_unsure_ = false;       // It was lost, uncertain or sudden.
  bool is_adrift_ = false;        // A pose has been in doubt, and no scan since was proven.
  bool has_started_ = false;
  bool wants_rewind_ = false;
};

}  // namespace cairn
