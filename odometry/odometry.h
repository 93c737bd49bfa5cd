#pragma once

#include <optional>
#include <vector>

#include "cairn/options.h"
#include "cairn/slam.h"
#include "ndt/se_ndt.h"
#include "odometry/motion_model.h"
#include "odometry/self_calibration.h"

namespace cairn {

// Step 2, register: follows the sensor in the odom frame, which drifts but never jumps.
class Odometry {
 public:
  explicit Odometry(const SensorOptions& options) : calibration_(options) {}

  // Registers the scan against the map, and corrects it in place.
  ScanResult Track(DownsampledScan& scan, const GridLevels& map);

  // After a scan that was lost: makes it the first of a new map.
  void Restart(const DownsampledScan& scan, float cell_m, ScanResult& result);

  // The first scan's deskewing, which only the second can tell. Empty if it needs none.
  std::optional<Correction> FirstCorrection(const DownsampledScan& second, const GridLevels& map);

  const SelfCalibration& calibration() const { return calibration_; }

 private:
  // A match, and the sensor's motion during the sweep that goes with it.
  struct Estimate {
    Registration match;
    Vector6d sweep_motion = Vector6d::Zero();
  };

  Registration Locate(SeNdt& ndt, const std::vector<Pose>& guesses);
  Estimate Register(DownsampledScan& scan, const GridLevels& map, const std::vector<Pose>& guesses);
  bool IsLost(const Registration& match) const;
  // Whether a match that holds every direction may yet be wrong.
  bool IsDoubtful(const Registration& match, std::span<const Pose> guesses, double elapsed_s) const;
  void Conclude(DownsampledScan& scan, const Estimate& estimate, const Pose& predicted,
                ScanResult& result);

  SelfCalibration calibration_;
  MotionModel motion_;
  bool has_started_ = false;
  bool was_held_ = true;
  double travel_m_ = 0;
  Pose odom_from_found_ = Pose::Identity();  // The last scan that was not lost.
  double usual_coarse_fit_ = 0;
  double usual_fit_ = 0;
  double usual_structure_fit_ = 0;
};

}  // namespace cairn
