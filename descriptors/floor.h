#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <span>

namespace cairn {

// The lowest height around each square of a coarse grid, in a level frame.
class Floor {
 public:
  explicit Floor(std::span<const Eigen::Vector3f> points) {
    Grid own = Grid::Constant(1e4F);
    for (const Eigen::Vector3f& point : points) {
      own(Index(point)) = std::min(own(Index(point)), point.z());
    }
    lowest_ = own;
    auto inner = lowest_.block<kSize - 2, kSize - 2>(1, 1);
    for (int i = 0; i < 9; ++i) inner = inner.min(own.block<kSize - 2, kSize - 2>(i % 3, i / 3));
  }

  float HeightOf(const Eigen::Vector3f& point) const { return point.z() - lowest_(Index(point)); }

 private:
  static constexpr int kSize = 48;
  static constexpr float kSquareM = 2.5F;
  using Grid = Eigen::Array<float, kSize, kSize>;

  static int Index(const Eigen::Vector3f& point) {
    const auto along = [](float value) {
      return std::clamp(static_cast<int>(value * (1 / kSquareM) + kSize * 0.5F), 0, kSize - 1);
    };
    return along(point.x()) + kSize * along(point.y());
  }

  Grid lowest_;
};

}  // namespace cairn
