#pragma once

#include <Eigen/Core>
#include <array>
#include <span>
#include <vector>

#include "ndt/downsampled_scan.h"

namespace cairn {

inline constexpr float kHistogramCellM = 0.8F;  // The paper's.

// The NDT histogram of Zaganidis and others (2019): cells counted by class, range and shape.
// With one class it is the plain histogram of Magnusson and others.
struct Histogram {
  static constexpr int kRanges = 3;  // Up to 25 m, up to 50 m, and beyond.
  static constexpr int kPlanarBins = 9;
  static constexpr int kSphericalBins = 9;
  static constexpr int kBins = kPlanarBins + kSphericalBins + 1;  // In that order; linear is last.

  // A row for each class and range. The shares sum to 1, unless no cell had a shape.
  Eigen::MatrixXf shares;
  // For each planar bin, the mean normal of its cells. A normal and its opposite are the same.
  Eigen::Matrix<float, 3, kPlanarBins> directions;

  // Shannon's, in nats.
  double Entropy() const;
};

// The planar bins' axes: a golden spiral over the upper half of the sphere.
const Eigen::Matrix<float, 3, Histogram::kPlanarBins>& BinAxes();
int PlanarBin(const Eigen::Vector3f& normal);

// `cells` are in the sensor's frame. With one class, labels make no difference; with more, cells
// of no class count as one further class.
Histogram Describe(std::span<const Cell> cells, int classes);

// Of a single scan, in cells of the paper's size.
Histogram Describe(std::span<const ScanPoint> points, int classes);

}  // namespace cairn
