#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cairn/scan.h"

namespace cairn {

// Fills `some` with about `points` of a scan's valid ones, in their order, and with all else that
// it has. Returns false, and does nothing, if that would save little or the scan's lists differ in
// length.
inline bool ThinTo(size_t points, const Scan& all, Scan& some) {
  const size_t size = all.points.size();
  const auto fits = [size](const auto& list) { return list.empty() || list.size() == size; };
  if (size <= points || size > kMaxPointsPerScan || !fits(all.intensities) ||
      !fits(all.point_times_s) || !fits(all.labels)) {
    return false;
  }
  thread_local std::vector<uint32_t> valid;
  valid.resize(size);
  size_t count = 0;
  for (uint32_t i = 0; i < size; ++i) {
    valid[count] = i;
    count += std::isnormal(all.points[i].squaredNorm()) ? 1 : 0;
  }
  if (2 * count < 3 * points) return false;
  // A step with the golden ratio's fraction falls in with no number of beams.
  constexpr double kFraction = 0.6180339887;
  const double step =
      std::round(static_cast<double>(count) / static_cast<double>(points) - kFraction) + kFraction;
  const auto sample = [&](const auto& from, auto& to) {
    to.resize(from.empty() ? 0 : static_cast<size_t>(static_cast<double>(count) / step));
    for (size_t i = 0; i < to.size(); ++i)
      to[i] = from[valid[static_cast<size_t>(static_cast<double>(i) * step)]];
  };
  sample(all.points, some.points);
  sample(all.intensities, some.intensities);
  sample(all.point_times_s, some.point_times_s);
  sample(all.labels, some.labels);
  some.time_s = all.time_s;
  some.prior = all.prior;
  some.imu = all.imu;
  some.base_from_lidar = all.base_from_lidar;
  some.lidar_from_imu = all.lidar_from_imu;
  some.fixes = all.fixes;
  return true;
}

}  // namespace cairn
