#pragma once

#include <gmock/gmock.h>

#include <span>
#include <string>
#include <vector>

#include "cairn/slam.h"
#include "io/files.h"
#include "ndt/lie.h"
#include "ndt/thin_scan.h"
#include "sim/drive.h"

namespace cairn {

// A new folder that is removed afterwards.
class Scratch {
 public:
  Scratch();
  ~Scratch();

  Path operator/(const std::string& name) const { return folder_ / name; }
  Path Write(const std::string& name, std::string_view content) const;

 private:
  Path folder_;
};

inline auto ThrowsError(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

testing::AssertionResult IsNear(const Pose& a, const Pose& b, double metres, double degrees);

Pose At(double x, double y, double z = 0, double yaw_deg = 0);

// 32 beams of 512 columns, without skew.
Lidar SmallLidar();

// One sweep of a small town, from a pose relative to a level sensor at the start of its lap.
Scan TownScan(const Pose& pose, uint64_t seed = 1, const Lidar& lidar = SmallLidar());

ThinScan Thin(const Scan& scan, Semantics semantics = Semantics::kOff);

Options Geometric();

SlamResult MapDrive(const Drive& drive, const Options& options, const Path& map_file = {});

// The greatest distance between the estimate and the truth.
double WorstError(std::span<const ScanResult> scans, std::span<const Pose> truth);

}  // namespace cairn
