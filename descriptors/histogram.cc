#include "descriptors/histogram.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace cairn {
namespace {

constexpr float kEigenvalueRatio = 50;
constexpr float kLeastPoints = 4;  // Any three points are a plane.
constexpr std::array<float, Histogram::kRanges + 1> kRangeLimitsM = {0, 25, 50, 100};

}  // namespace

double Histogram::Entropy() const {
  return -(shares.array() * shares.array().max(1e-20F).log()).sum();
}

const Eigen::Matrix<float, 3, Histogram::kPlanarBins>& BinAxes() {
  static const auto kAxes = [] {
    Eigen::Matrix<float, 3, Histogram::kPlanarBins> axes;
    for (int bin = 0; bin < Histogram::kPlanarBins; ++bin) {
      // The first is upright, so that level ground is not split among bins. The last is along x.
      const double z = bin == 0 ? 1 : 0.8 * (1 - bin / (Histogram::kPlanarBins - 0.5));
      const double azimuth =
          2 * std::numbers::pi * (Histogram::kPlanarBins - 1 - bin) / std::numbers::phi;
      const double flat = std::sqrt(1 - z * z);
      axes.col(bin) =
          Eigen::Vector3d(flat * std::cos(azimuth), flat * std::sin(azimuth), z).cast<float>();
    }
    return axes;
  }();
  return kAxes;
}

int PlanarBin(const Eigen::Vector3f& normal) {
  int bin = 0;
  (BinAxes().transpose() * normal).cwiseAbs().maxCoeff(&bin);
  return bin;
}

Histogram Describe(std::span<const Cell> cells, int classes) {
  const int unknown = classes == 1 ? 0 : classes;
  Histogram histogram;
  histogram.shares.setZero(Eigen::Index{unknown + 1} * Histogram::kRanges, Histogram::kBins);
  histogram.directions = 1e-3F * BinAxes();
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  for (const Cell& cell : cells) {
    const int label = std::min<int>(cell.label, unknown);
    if (cell.shape.count < kLeastPoints) continue;
    const float distance_m = cell.shape.mean.norm();
    const int range =
        (distance_m >= kRangeLimitsM[1] ? 1 : 0) + (distance_m >= kRangeLimitsM[2] ? 1 : 0);
    const Eigen::Vector3f spread = solver.computeDirect(Unpack(cell.shape.scatter)).eigenvalues();
    int bin = Histogram::kBins - 1;
    if (spread[2] > kEigenvalueRatio * spread[1]) {
      // Linear.
    } else if (spread[1] > kEigenvalueRatio * spread[0]) {
      const Eigen::Vector3f normal = solver.eigenvectors().col(0);
      bin = PlanarBin(normal);
      histogram.directions.col(bin) += std::copysign(1.F, normal.dot(BinAxes().col(bin))) * normal;
    } else {
      const float depth =
          (distance_m - kRangeLimitsM[range]) / (kRangeLimitsM[range + 1] - kRangeLimitsM[range]);
      bin = Histogram::kPlanarBins + std::min(static_cast<int>(depth * Histogram::kSphericalBins),
                                              Histogram::kSphericalBins - 1);
    }
    histogram.shares(label * Histogram::kRanges + range, bin) += 1;
  }
  histogram.shares /= std::max(histogram.shares.sum(), 1.F);
  histogram.directions.colwise().normalize();
  return histogram;
}

Histogram Describe(std::span<const ScanPoint> points, int classes) {
  NdtGrid grid(kHistogramCellM);
  for (const ScanPoint& point : points) {
    grid.Add(point.position, classes == 1 ? 0 : point.label);
  }
  std::vector<Cell> cells(grid.size());
  for (NdtGrid::Index i = 0; i < grid.size(); ++i) cells[i] = {grid[i].shape, grid[i].label};
  return Describe(cells, classes);
}

}  // namespace cairn
