#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cairn/map.h"
#include "io/files.h"

namespace cairn {

// A view from above of where a robot can drive.
class ObstacleGrid {
 public:
  static constexpr float kRangeM = 30;  // Of each view.
  enum class State : int8_t { kUnknown, kFree, kOccupied };

  // `point_voxel_m` is the spacing of the points that it will get.
  ObstacleGrid(const ExportOptions& options, double point_voxel_m);

  // Takes what was seen from a pose, in that pose's frame.
  void Add(const Pose& map_from_view, std::span<const Eigen::Vector3f> points);

  double pixel_m() const { return pixel_m_; }
  // In pixels from the map's origin, both ends included.
  const Eigen::AlignedBox2i& bounds() const { return bounds_; }
  // From the least x of the bounds on.
  std::vector<State> Row(int y) const;

  // As map_server reads it: this file, and a .pgm beside it.
  void Write(const Path& yaml) const;

 private:
  static constexpr int kTile = 64;
  static constexpr int16_t kUnseen = INT16_MIN;

  Eigen::Vector2i PixelOf(const Eigen::Vector2d& position) const;
  void Vote(const Eigen::Vector2i& corner, int side, std::span<const State> view);

  ExportOptions options_;
  double pixel_m_;
  double point_voxel_m_;
  Eigen::AlignedBox2i bounds_;
  std::map<std::pair<int, int>, std::vector<int16_t>> tiles_;  // Votes for an obstacle.
};

}  // namespace cairn
