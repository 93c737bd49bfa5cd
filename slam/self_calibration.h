#pragma once

#include <Eigen/Core>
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

  // Takes a well tracked scan before its correction, and the sensor's twist per second.
  void Observe(const ThinScan& scan, const Pose& odom_from_scan, const Vector6d& velocity);

 private:
  enum Unknown { kSweep, kElevation };

  struct Sighting {
    ThinScan scan;
    Pose odom_from_scan;
    Vector6d velocity;
  };

  void Compare(const Sighting& earlier, const Sighting& later);
  void Decide();

  SensorOptions options_;
  Eigen::Vector2d values_ = Eigen::Vector2d::Zero();
  // The sums of the normal equations: information * estimate = evidence.
  Eigen::Matrix2d information_ = Eigen::Matrix2d::Zero();
  Eigen::Vector2d evidence_ = Eigen::Vector2d::Zero();
  Eigen::Array2d squares_ = Eigen::Array2d::Zero();  // Of each comparison's estimate, weighted.
  std::optional<Sighting> earlier_;
  int comparisons_ = 0;
  int scans_to_rest_ = 0;
};

}  // namespace cairn
