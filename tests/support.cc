#include "tests/support.h"

#include <algorithm>
#include <cstdlib>

#include "slam/preprocessor.h"

namespace cairn {

Path Scratch::Write(const std::string& name, std::string_view content) const {
  create_directories((*this / name).parent_path());
  WriteFile(*this / name, content);
  return *this / name;
}

testing::AssertionResult IsNear(const Pose& a, const Pose& b, double metres, double degrees) {
  const Pose gap = a.inverse() * b;
  return testing::AssertionResult(gap.translation().norm() <= metres &&
                                  AngleOf(gap) <= degrees * kDegree)
         << "they are " << gap.translation().norm() << " m and " << AngleOf(gap) / kDegree
         << " degrees apart";
}

Pose At(double x, double y, double z, double yaw_deg) {
  return Eigen::Translation3d(x, y, z) *
         Eigen::AngleAxisd(yaw_deg * kDegree, Eigen::Vector3d::UnitZ());
}

Lidar SmallLidar() {
  Lidar lidar = Lidar::Spinning(EvenElevations(-24, 8, 32), 512);
  lidar.sweep_s = 0;
  return lidar;
}

Scan TownScan(const Pose& pose, uint64_t seed, const Lidar& lidar) {
  return Simulator(BuildTown(Lap(90, 60), 0, 1, seed))
      .Sweep(lidar, [&](double) { return At(0, 0, 1.75) * pose; }, 0, Random(seed));
}

DownsampledScan Thin(const Scan& scan, Semantics semantics) {
  Options options;
  options.semantics = semantics;
  Preprocessor::Workspace workspace;
  DownsampledScan downsampled;
  Preprocessor(options).Process(scan, workspace, downsampled);
  return downsampled;
}

Options Geometric() {
  Options options;
  options.semantics = Semantics::kOff;
  return options;
}

size_t CountState(std::span<const ScanResult> scans, TrackingState state) {
  return std::ranges::count(scans, state, &ScanResult::state);
}

double WorstError(std::span<const ScanResult> scans, std::span<const Pose> truth) {
  double worst = 0;
  for (size_t i = 0; i < scans.size(); ++i) {
    worst = std::max(worst, (scans[i].map_from_scan.translation() - truth[i].translation()).norm());
  }
  return worst;
}

}  // namespace cairn
