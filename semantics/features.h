#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "semantics/pyramid.h"

namespace cairn {

// All that the network reads of a scan. The features depend neither on the sensor's height nor on
// its intensity scale nor on its number of points, so that they carry over to other sensors.
class NetworkInput {
 public:
  static constexpr int kFeatures = 12;

  // Replaces the content, reusing memory.
  void Assign(const VoxelCloud& cloud);

  Pyramid pyramid;
  // Per level, a row for each sample.
  std::array<std::vector<float>, Pyramid::kLevels> positions;  // x, y, z in the level's voxels.
  std::array<std::vector<float>, Pyramid::kLevels> features;   // Each in about [-1, 1].

 private:
  void MeasureColumns();
  void Describe(int level, float mean_intensity);

  // Heights on a horizontal grid: the lowest nearby, the lowest farther around, and the highest.
  Eigen::ArrayXXf near_floor_;
  Eigen::ArrayXXf wide_floor_;
  Eigen::ArrayXXf top_;
};

}  // namespace cairn
