#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cairn {

inline constexpr size_t kMaxPointsPerScan = size_t{1} << 22;

// One sweep of a lidar. Each optional list is either empty or has one entry per point.
struct Scan {
  double time_s = 0;
  // In metres, in the sensor's frame, z roughly up. NaN, infinite and zero points are dropped.
  std::vector<Eigen::Vector3f> points;
  // Optional, on any scale.
  std::vector<float> intensities;
  // Optional: when each point was measured, relative to `time_s`.
  std::vector<float> point_times_s;
  // Optional: class ids, SemanticKITTI's unless a class map says otherwise.
  std::vector<uint16_t> labels;
};

}  // namespace cairn
