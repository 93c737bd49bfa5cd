#include "descriptors/landmarks.h"

#include <algorithm>
#include <cmath>

#include "geometry/ground_plane.h"
#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kLayerSpacingM = 0.9;
constexpr float kLowestM = 0.5F;  // Above the ground.
constexpr float kBandM = 1.8F;
constexpr float kGroundCosine = 0.87F;  // The ground lies within 30 degrees of level.

// The lowest height around each square of a coarse grid.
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

}  // namespace

// Up is the mean normal of the flat patches that are nearly level by the last estimate.
void LandmarkPool::Level(const PlaceView& view) {
  const Eigen::Matrix3d odom_from_scan = view.odom_from_scan.linear();
  if (up_.isZero() || length_m_ == 0)
    up_ = odom_from_scan *
          view.scan.base_from_lidar.value_or(Pose::Identity()).linear().row(2).transpose();
  const Eigen::Vector3f guess = (odom_from_scan.transpose() * up_).cast<float>();
  Eigen::Vector3f sum = guess;
  for (const Cell& cell : view.scan.cells.back()) {
    const Eigen::Vector3f normal = NormalIfFlat(cell.shape).value_or(Eigen::Vector3f::Zero());
    if (std::abs(normal.dot(guess)) >= kGroundCosine)
      sum += std::copysign(1.F, normal.dot(guess)) * normal;
  }
  up_ = odom_from_scan * sum.normalized().cast<double>();
  level_from_scan_ = LeastRotation(sum.cast<double>(), Eigen::Vector3d::UnitZ()).cast<float>();
}

void LandmarkPool::Observe(const PlaceView& view) {
  Level(view);
  const std::vector<Cell>& cells = view.scan.cells.front();
  const Eigen::Matrix3f level_from_scan = level_from_scan_.toRotationMatrix();
  std::vector<Eigen::Vector3f> levelled(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) levelled[i] = level_from_scan * cells[i].shape.mean;
  const Floor floor(levelled);

  // The newest layer stays only if it is far enough from the one before.
  if (layers_.size() > 1 &&
      layers_.back().travel_m - layers_[layers_.size() - 2].travel_m < kLayerSpacingM) {
    layers_.pop_back();
  }
  while (!layers_.empty() && view.travel_m - layers_.front().travel_m >= length_m_)
    layers_.pop_front();
  Layer& layer = layers_.emplace_back(Layer{{}, view.odom_from_scan, view.travel_m});
  layer.samples.reserve(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    const float height_m = floor.HeightOf(levelled[i]);
    if (height_m < kLowestM) continue;
    layer.samples.push_back(
        {cells[i].shape.mean, static_cast<uint8_t>(height_m > kBandM), cells[i].label});
  }
}

Landmarks LandmarkPool::Current() const {
  struct Square {
    float x = 0;
    float y = 0;
    int16_t count = 0;
    int16_t lead = 0;
    Label label = kAnyClass;
  };
  constexpr int kSize = 2 * Landmark::kRangeM;
  std::vector<Square> squares(size_t{Landmark::kBands} * kSize * kSize);
  for (const Layer& layer : layers_) {
    const Eigen::Isometry3f level_from_layer =
        level_from_scan_ *
        (layers_.back().odom_from_scan.inverse() * layer.odom_from_scan).cast<float>();
    for (const Sample& sample : layer.samples) {
      const Eigen::Vector2f at = (level_from_layer * sample.position).head<2>();
      if (at.squaredNorm() >= (Landmark::kRangeM - 0.01F) * Landmark::kRangeM) continue;
      const Eigen::Array2i index = (at.array() + Landmark::kRangeM).cast<int>();
      Square& square = squares[(sample.band * kSize + index.y()) * kSize + index.x()];
      square.x += at.x();
      square.y += at.y();
      ++square.count;
      if (sample.label != kAnyClass) Vote(sample.label, int16_t{1}, square.label, square.lead);
    }
  }
  Landmarks landmarks{{}, level_from_scan_};
  for (size_t i = 0; i < squares.size(); ++i) {
    const Square& square = squares[i];
    if (square.count == 0) continue;
    const auto steps = [&](float sum) {
      return static_cast<int8_t>(
          static_cast<int>(sum / (square.count * Landmark::kStepM) + 128.5F) - 128);
    };
    landmarks.all.push_back({steps(square.x), steps(square.y),
                             static_cast<uint8_t>(i / (size_t{kSize} * kSize)), square.label});
  }
  landmarks.all.shrink_to_fit();
  return landmarks;
}

}  // namespace cairn
