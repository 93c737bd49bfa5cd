#pragma once

#include <Eigen/Core>
#include <array>
#include <map>
#include <vector>

#include "io/spool.h"

namespace cairn {

// A square of the ground plan, by y and then x.
using Tile = std::array<int, 2>;

// Sorts more points than fit in memory into tiles, on disk. A Point has a `position`, which is
// relative to the origin of its tile.
template <class Point>
class TileStore {
 public:
  explicit TileStore(double side_m) : side_m_(side_m) {}

  Tile TileOf(const Eigen::Vector3d& position) const {
    return {static_cast<int>(std::floor(position.y() / side_m_)),
            static_cast<int>(std::floor(position.x() / side_m_))};
  }
  Eigen::Vector3d OriginOf(const Tile& tile) const {
    return {side_m_ * tile[1], side_m_ * tile[0], 0};
  }

  void Add(const Eigen::Vector3d& position, const Point& point) {
    Add(TileOf(position), position, point);
  }
  void Add(const Tile& tile, const Eigen::Vector3d& position, Point point) {
    point.position = (position - OriginOf(tile)).template cast<float>();
    waiting_[tile].push_back(point);
    if (++waiting_points_ == kMostWaiting) Flush();
  }

  // What has been added can be read after this.
  void Flush() {
    for (const auto& [tile, points] : waiting_) {
      offsets_[tile].push_back(spool_.size());
      spool_.Put(points);
    }
    waiting_.clear();
    waiting_points_ = 0;
  }

  std::vector<Tile> tiles() const {
    std::vector<Tile> all;
    all.reserve(offsets_.size());
    for (const auto& [tile, offsets] : offsets_) all.push_back(tile);
    return all;
  }

  // Calls `visit` with each point of a tile, in the order in which they came.
  template <class Visit>
  void Read(const Tile& tile, const Visit& visit) const {
    const auto found = offsets_.find(tile);
    if (found == offsets_.end()) return;
    std::vector<Point> points;
    for (size_t offset : found->second) {
      spool_.Get(offset, points);
      for (const Point& point : points) visit(point);
    }
  }

 private:
  static constexpr size_t kMostWaiting = size_t{1} << 20;

  double side_m_;
  Spool spool_;
  std::map<Tile, std::vector<size_t>> offsets_;
  std::map<Tile, std::vector<Point>> waiting_;
  size_t waiting_points_ = 0;
};

}  // namespace cairn
