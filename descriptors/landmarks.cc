#include "descriptors/landmarks.h"

#include <algorithm>
#include <cmath>

#include "descriptors/floor.h"

namespace cairn {
namespace {

constexpr float kLowestM = 0.5F;  // Above the ground.
constexpr float kBandM = 1.8F;

}  // namespace

void LandmarkPool::Observe(const PlaceView& view) {
  std::vector<Sample>& samples = pool_.Observe(view);
  const std::vector<Cell>& cells = view.scan.cells.front();
  const Eigen::Matrix3f level_from_scan = pool_.level_from_scan().toRotationMatrix();
  std::vector<Eigen::Vector3f> levelled(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) levelled[i] = level_from_scan * cells[i].shape.mean;
  const Floor floor(levelled);

  samples.reserve(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    const float height_m = floor.HeightOf(levelled[i]);
    if (height_m < kLowestM) continue;
    samples.push_back(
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
  pool_.ForEach([&](const Eigen::Isometry3f& level_from_layer, const auto& samples) {
    for (const Sample& sample : samples) {
      const Eigen::Vector2f at = (level_from_layer * sample.position).head<2>();
      if (at.squaredNorm() >= (Landmark::kRangeM - 0.01F) * Landmark::kRangeM) continue;
      const Eigen::Array2i index = (at.array() + Landmark::kRangeM).cast<int>();
      Square& square = squares[(sample.band * kSize + index.y()) * kSize + index.x()];
      square.x += at.x();
      square.y += at.y();
      ++square.count;
      if (sample.label != kAnyClass) Vote(sample.label, int16_t{1}, square.label, square.lead);
    }
  });
  Landmarks landmarks{{}, pool_.level_from_scan()};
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
