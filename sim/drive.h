#pragma once

#include <cstdint>
#include <vector>

#include "sim/simulator.h"

namespace cairn {

enum class Scenery { kTown, kOrchard, kStairs, kSuburb, kPark };

struct DriveOptions {
  uint64_t seed = 1;
  double block_m = 150;  // The lap's long side. The short one is two thirds of it.
  double laps = 1.2;
  double speed_mps = 10;
  double rate_hz = 10;
  int moving_cars = 12;
  double height_m = 1.75;
  double sway_deg = 0.3;  // Of roll and pitch. A few degrees are like carrying the sensor.
  Scenery scenery = Scenery::kTown;  // A lap of the stairs is one storey, at a pace of its own.
  // From this time, no scans come for so long.
  double gap_at_s = 0;
  double gap_s = 0;

  // Throws an Error that names the option, its value and the rule that it breaks.
  void Validate() const;
};

// Laps of a simulated place, with exact poses. A scan follows from the options and its index alone.
class Drive {
 public:
  Drive(const DriveOptions& options, Lidar lidar);

  size_t size() const;
  double time_s(size_t index) const;
  Scan scan(size_t index) const;

  // In the frame of the first scan.
  std::vector<Pose> poses() const;

  Pose WorldFromSensor(double time_s) const;
  const Simulator& simulator() const { return simulator_; }

 private:
  DriveOptions options_;
  Lidar lidar_;
  Lap lap_;
  Simulator simulator_;
};

}  // namespace cairn
