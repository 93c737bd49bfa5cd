#pragma once

#include <gmock/gmock.h>

#include <span>
#include <string>
#include <vector>

#include "cairn/slam.h"
#include "geometry/lie.h"
#include "io/files.h"
#include "ndt/downsampled_scan.h"
#include "sim/drive.h"

namespace cairn {

struct Scratch : TemporaryFolder {
  Path Write(const std::string& name, std::string_view content) const;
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

DownsampledScan Thin(const Scan& scan, Semantics semantics = Semantics::kOff);

Options Geometric();

using Change = std::function<void(size_t index, Scan& scan)>;

// Adds all scans of a Drive or a Scene, after any change.
template <class Scans>
SlamResult Feed(Slam slam, const Scans& scans, const Change& change = {}) {
  slam.AddAll(scans.size(), [&](size_t i, Scan& scan) {
    scan = scans.scan(i);
    if (change) change(i, scan);
  });
  return slam.Finish();
}

template <class Scans>
SlamResult MapAll(const Scans& scans, const Options& options, const Path& map_file = {}) {
  return Feed(Slam(options, map_file), scans);
}

template <class Scans>
SlamResult MapChanged(const Scans& scans, const Change& change,
                      const Options& options = Geometric()) {
  return Feed(Slam(options), scans, change);
}

size_t CountState(std::span<const ScanResult> scans, TrackingState state);

// The greatest distance between the estimate and the truth.
double WorstError(std::span<const ScanResult> scans, std::span<const Pose> truth);

}  // namespace cairn
