#pragma once

#include <Eigen/Core>
#include <deque>
#include <optional>

#include "cairn/options.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// Finds two faults that recordings have and don't declare: skew in scans without point times, and
// a common error in the beams' elevation, which bends flat ground into a cone.
//
// Against the map, each hides in the pose, because the map was built with the same fault. So pairs
// of single scans some metres apart are compared, where the fault moves both sides in a known way.
// Each pair gives normal equations for the unknowns, with the pose eliminated.
class SelfCalibration {
 public:
  explicit SelfCalibration(const SensorOptions& options);

  // The time in which the scan's phases pass. Negative if they run backwards; zero for no skew.
  double SweepSeconds(const DownsampledScan& scan) const;

  // Gives a scan without point times the phases of a sweep that starts where it was found to.
  void SetPhases(DownsampledScan& scan);

  double azimuth_sweep_s() const { return values_[sweep_]; }
  // Of the last scan, counterclockwise from x.
  double sweep_start_deg() const { return 180 - 360 * static_cast<double>(last_middle_); }
  double elevation_rad() const { return values_[kElevation]; }
  // The twist by which raising the beams would have changed a step.
  Vector6d Bend(const Pose& older_from_newer, double raised_rad) const;

  // Takes a well tracked scan before its correction, and the sensor's twist per second.
  void Observe(const DownsampledScan& scan, const Pose& odom_from_scan, const Vector6d& velocity);

 private:
  // The time of a sweep that starts where the scan has it, or of one that starts opposite: at most
  // one of these is not zero. A start at the side would pass for the thickness of poles and walls.
  enum Unknown { kSweep, kOppositeSweep, kElevation };

  struct Keyframe {
    DownsampledScan scan;
    Pose odom_from_scan;
    Vector6d velocity;
  };

  // The normal equations: information * estimate = evidence.
  struct Comparison {
    Eigen::Matrix3d information = Eigen::Matrix3d::Zero();
    Eigen::Vector3d evidence = Eigen::Vector3d::Zero();
    Eigen::Vector3d assumed = Eigen::Vector3d::Zero();  // The values that it was made with.
  };

  // How a point of a keyframe moves with each unknown.
  Eigen::Matrix3f Sensitivity(const Eigen::Vector3f& point, const Keyframe& keyframe) const;
  void Compare(const Keyframe& earlier, const Keyframe& later);
  Unknown LikelierSweep(const Comparison& all) const;
  void Decide();

  SensorOptions options_;
  Eigen::Vector3d values_ = Eigen::Vector3d::Zero();
  Unknown sweep_ = kSweep;
  float last_middle_ = 0;
  std::deque<Comparison> comparisons_;
  std::optional<Keyframe> earlier_;
  double bend_per_m_ = 0;  // Of the path, per radian of elevation.
  double elevation_doubt_rad_ = 0;
  int scans_to_rest_ = 0;
};

}  // namespace cairn
