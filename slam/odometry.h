#pragma once

#include <optional>
#include <vector>

#include "cairn/options.h"
#include "cairn/slam.h"
#include "ndt/se_ndt.h"
#include "slam/self_calibration.h"

namespace cairn {

// Step 2, register: follows the sensor in the odom frame, which drifts but never jumps.
class Odometry {
 public:
  explicit Odometry(const SensorOptions& options) : calibration_(options) {}

  // Registers the scan against the map, and corrects it in place.
  ScanResult Track(ThinScan& scan, const GridLevels& map);

  // The first scan's deskewing, which only the second can tell. Empty if it needs none.
  std::optional<Correction> FirstCorrection(const ThinScan& second, const GridLevels& map);

  const SelfCalibration& calibration() const { return calibration_; }

 private:
  // Zero if it is not known.
  double SecondsSinceLast(const ThinScan& scan) const;
  // Where the sensor may be now, the likeliest first.
  std::vector<Pose> Guesses(double elapsed_s) const;
  Registration Locate(SeNdt& ndt, const std::vector<Pose>& guesses);
  void Register(ThinScan& scan, const GridLevels& map, ScanResult& result);

  SelfCalibration calibration_;
  ScanResult last_;
  Vector6d step_ = Vector6d::Zero();  // The twist between the last two poses.
  double step_s_ = 0;
  double usual_coarse_fit_ = 0;
  double usual_fit_ = 0;
};

}  // namespace cairn
