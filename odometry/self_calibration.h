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

  double azimuth_sweep_s() const { return applied_[applied_sweep_]; }
  // Of the last scan, counterclockwise from x.
  double sweep_start_deg() const { return 180 - 360 * static_cast<double>(last_middle_); }
  double elevation_rad() const { return applied_[kElevation]; }

  // Takes a well tracked scan and the sensor's twist per second. A scan with point times comes
  // after its correction, and one without them before. A time that has been seen is passed over.
  void Observe(const DownsampledScan& scan, double time_s, const Pose& odom_from_scan,
               const Vector6d& velocity);

  // What has been applied that would have made the scans so far come out otherwise.
  struct Change {
    bool is_of_sweep = false;
    std::optional<double> old_elevation_rad;
  };
  // Weighs what has been observed, which can take as long as several registrations.
  // A map wants one calibration throughout. So early in a run, what has been found is applied only
  // a few times, and as a Change. Later it follows the evidence.
  Change Commit();
  // Applies it now, if it matters.
  Change Conclude();
  bool is_settled() const;
  // Stops measuring it.
  void FixElevation(double elevation_rad);

 private:
  // The time of a sweep that starts where the scan has it, or of one that starts opposite: at most
  // one of these is not zero. A start at the side would pass for the thickness of poles and walls.
  enum Unknown { kSweep, kOppositeSweep, kElevation };

  struct Keyframe {
    DownsampledScan scan;
    Pose odom_from_scan;
    Vector6d velocity;
    double elevation_rad = 0;  // What it has been corrected by, if it has point times.
  };

  // The normal equations: information * estimate = evidence.
  struct Comparison {
    Eigen::Matrix3d information = Eigen::Matrix3d::Zero();
    Eigen::Vector3d evidence = Eigen::Vector3d::Zero();
    Eigen::Vector3d assumed = Eigen::Vector3d::Zero();  // The values that it was made with.
  };

  // How a point of a keyframe moves with each unknown.
  Eigen::Matrix3f Sensitivity(const Eigen::Vector3f& point, const Keyframe& keyframe) const;
  // Compares it with the earlier keyframe, whose place it then takes.
  void Advance(Keyframe later);
  void Compare(const Keyframe& earlier, const Keyframe& later);
  Unknown LikelierSweep(const Comparison& all) const;
  void Decide();
  bool IsSweepOff() const;
  bool IsFixed() const {
    return options_.deskew != DeskewMode::kAuto && options_.elevation_correction_deg;
  }

  SensorOptions options_;
  Eigen::Vector3d values_ = Eigen::Vector3d::Zero();
  Unknown sweep_ = kSweep;
  Eigen::Vector3d applied_ = Eigen::Vector3d::Zero();
  Unknown applied_sweep_ = kSweep;
  size_t next_commit_;  // A number of comparisons.
  double seen_s_ = -1;
  float last_middle_ = 0;
  std::deque<Comparison> comparisons_;
  std::optional<Keyframe> earlier_;
  std::optional<Keyframe> later_;   // Between Observe and Commit.
  double elevation_sigma_rad_ = 0;  // What more comparisons would lower.
  double elevation_error_rad_ = 0;  // That, and what they all share.
  int scans_to_rest_ = 0;
};

}  // namespace cairn
