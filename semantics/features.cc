#include "semantics/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

constexpr float kColumnM = 0.8F;
constexpr int kColumns = 256;  // Farther samples share the columns at the edge.
constexpr float kNoHeightM = 1e4F;

int Column(const Eigen::Vector3f& point) {
  const auto index = [](float value) {
    return std::clamp(static_cast<int>(value * (1 / kColumnM) + kColumns * 0.5F), 0, kColumns - 1);
  };
  return index(point.x()) + kColumns * index(point.y());
}

// Each height becomes the least of itself and those `reach` columns away, diagonals included.
void Erode(Eigen::ArrayXXf& heights, int reach) {
  const int size = kColumns - reach;
  Eigen::ArrayXXf before = heights;
  heights.topRows(size) = heights.topRows(size).min(before.bottomRows(size));
  heights.bottomRows(size) = heights.bottomRows(size).min(before.topRows(size));
  before = heights;
  heights.leftCols(size) = heights.leftCols(size).min(before.rightCols(size));
  heights.rightCols(size) = heights.rightCols(size).min(before.leftCols(size));
}

}  // namespace

void NetworkInput::Assign(const VoxelCloud& cloud) {
  pyramid.Assign(cloud);
  MeasureColumns();
  const double total = std::accumulate(cloud.intensities.begin(), cloud.intensities.end(), 0.0);
  const auto mean_intensity = static_cast<float>(total / std::max<double>(1, cloud.size()));
  for (int level = 0; level < Pyramid::kLevels; ++level) Describe(level, mean_intensity);
}

void NetworkInput::MeasureColumns() {
  near_floor_.setConstant(kColumns, kColumns, kNoHeightM);
  top_.setConstant(kColumns, kColumns, -kNoHeightM);
  for (const Distribution& shape : pyramid[1].shapes) {
    const int column = Column(shape.mean);
    near_floor_(column) = std::min(near_floor_(column), shape.mean.z());
    top_(column) = std::max(top_(column), shape.mean.z());
  }
  Erode(near_floor_, 1);
  wide_floor_ = near_floor_;
  Erode(wide_floor_, 3);
}

void NetworkInput::Describe(int level, float mean_intensity) {
  const Pyramid::Level& samples = pyramid[level];
  positions[level].resize(3 * samples.size());
  features[level].resize(kFeatures * samples.size());
  const float lit = mean_intensity > 1e-20F ? 1 : 0;
  const float area = samples.voxel_m * samples.voxel_m;
  // Keeps the shape of one or two points defined: they count as a ball of a few millimetres.
  constexpr float kNoise = 0.003F * 0.003F;
  // Each feature is (a - b) / (a + b): how a quantity compares with a typical value.
  constexpr size_t kBatch = 64;
  Eigen::Array<float, kFeatures, kBatch> a;
  Eigen::Array<float, kFeatures, kBatch> b;
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto at = static_cast<Eigen::Index>(i % kBatch);
    const Distribution& shape = samples.shapes[i];
    const Symmetric3f c = shape.Covariance() + Ball(kNoise);
    // The invariants tell the shape without an eigensolver. For a flat patch, determinant over
    // minors is the squared thickness, and minor_z over minors is the normal's squared z.
    const float minor_x = c[3] * c[5] - c[4] * c[4];
    const float minor_y = c[0] * c[5] - c[2] * c[2];
    const float minor_z = c[0] * c[3] - c[1] * c[1];
    const float trace = c[0] + c[3] + c[5];
    const float minors = std::max(minor_x + minor_y + minor_z, kNoise * trace);
    const float determinant =
        c[0] * minor_x + c[1] * (c[2] * c[4] - c[1] * c[5]) + c[2] * (c[1] * c[4] - c[2] * c[3]);
    const int column = Column(shape.mean);
    const float z = shape.mean.z();
    a.col(at) << z - near_floor_(column) + 0.05F, z - wide_floor_(column), top_(column) - z,
        shape.mean.head<2>().norm(), determinant, determinant, minors, c[5], minor_z, trace,
        lit * samples.intensities[i] + (1 - lit), lit;
    b.col(at) << 0.4F, 2, 1.5F, 20, 1e-4F * minors, 0.01F * area * minors, 0.1F * trace * trace,
        0.5F * (c[0] + c[3]), 0.5F * (minor_x + minor_y), 0.08F * area,
        lit * mean_intensity + (1 - lit), 1 - lit;
    Eigen::Vector3f::Map(&positions[level][3 * i]) = shape.mean * (1 / samples.voxel_m);
    if (at + 1 < a.cols() && i + 1 < samples.size()) continue;
    const Eigen::Index size = kFeatures * (at + 1);
    const auto quantity = Eigen::ArrayXf::Map(a.data(), size).max(0);
    const auto typical = Eigen::ArrayXf::Map(b.data(), size).max(1e-30F);
    Eigen::ArrayXf::Map(&features[level][kFeatures * (i - at)], size) =
        (quantity - typical) / (quantity + typical);
  }
}

}  // namespace cairn
