#pragma once

#include <Eigen/Core>
#include <deque>
#include <optional>

#include "cairn/options.h"
#include "ndt/thin_scan.h"

namespace cairn {

// Finds two faults that recordings have and don't declare: skew in scans without point times, and
// a common error in the beams' elevation, which bends flat ground into a cone.
//
// Against the map, each hides in the pose, because the map was built with the same fault. So pairs
// of single scans some metres apart are compared, where the fault moves both sides in a known way.
// Each pair gives normal equations for the two unknowns, with the pose eliminated.
class SelfCalibration {
 public:
  explicit SelfCalibration(const SensorOptions& options);

  // The time in which the scan's phases pass. Negative if they run backwards; zero for no skew.
  double SweepSeconds(const ThinScan& scan) const;

  double azimuth_sweep_s() const { return values_[kSweep]; }
  double elevation_rad() const { return values_[kElevation]; }
  // The twist by which raising the beams would have changed a step.
  Vector6d Bend(const Pose& older_from_newer, double raised_rad) const;

  // Takes a well tracked scan before its correction, and the sensor's twist per second.
  void Observe(const ThinScan& scan, const Pose& odom_from_scan, const Vector6d& velocity);

 private:
  enum Unknown { kSweep, kElevation };

  struct Sighting {
    ThinScan scan;
    Pose odom_from_scan;
    Vector6d velocity;
  };

  // The normal equations: information * estimate = evidence.
  struct Comparison {
    Eigen::Matrix2d information;
    Eigen::Vector2d evidence;
    Eigen::Vector2d assumed;  // The values that it was made with.
  };

  void Compare(const Sighting& earlier, const Sighting& later);
  void Decide();

  SensorOptions options_;
  Eigen::Vector2d values_ = Eigen::Vector2d::Zero();
  std::deque<Comparison> comparisons_;
  std::optional<Sighting> earlier_;
  double bend_per_m_ = 0;  // Of the path, per radian of elevation.
  double elevation_doubt_rad_ = 0;
  int scans_to_rest_ = 0;
};

}  // namespace cairn
