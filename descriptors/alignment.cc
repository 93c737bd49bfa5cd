#include "descriptors/alignment.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "descriptors/kernels.h"

namespace cairn {
namespace {

constexpr int kPlanar = Histogram::kPlanarBins;
constexpr float kSmoothing = 0.05F;  // For KL, this much of a uniform histogram is mixed in.

// The fullest planar bins' normals. One wall can fill two bins, so near twins are passed over.
std::vector<Eigen::Vector3f> DominantDirections(const Histogram& histogram) {
  constexpr float kTwinCosine = 0.94F;
  const Eigen::VectorXf totals = histogram.shares.leftCols(kPlanar).colwise().sum();
  std::array<int, kPlanar> bins{};
  std::iota(bins.begin(), bins.end(), 0);
  std::stable_sort(bins.begin(), bins.end(), [&](int a, int b) { return totals[a] > totals[b]; });
  std::vector<Eigen::Vector3f> dominant;
  for (const int bin : bins) {
    const Eigen::Vector3f direction = histogram.directions.col(bin);
    const auto is_twin = [&](const auto& other) {
      return std::abs(direction.dot(other)) > kTwinCosine;
    };
    if (std::none_of(dominant.begin(), dominant.end(), is_twin)) dominant.push_back(direction);
  }
  dominant.resize(AlignedHistogram::kDominantDirections, Eigen::Vector3f::Ones().normalized());
  return dominant;
}

// The first direction is z, and the pair's cross product is y.
Eigen::Matrix3f FrameOf(const Eigen::Vector3f& first, const Eigen::Vector3f& second) {
  const Eigen::Vector3f y = first.cross(second).normalized();
  Eigen::Matrix3f frame;
  frame << y.cross(first), y, first;
  return frame;
}

Eigen::MatrixXf PlanarSharesIn(const Eigen::Matrix3f& sensor_from_pair,
                               const Histogram& histogram) {
  Eigen::MatrixXf turned = Eigen::MatrixXf::Zero(histogram.shares.rows(), kPlanar);
  for (int bin = 0; bin < kPlanar; ++bin) {
    turned.col(PlanarBin(sensor_from_pair.transpose() * histogram.directions.col(bin))) +=
        histogram.shares.col(bin);
  }
  return turned;
}

// Both distances split as own(p) + own(q) - sum of map(p) * local(q):
//   |p - q|^2 = p.p + q.q - p.(2q)        KL(p || q) = p.log(p) - p.log(q)
struct Terms {
  Terms(const Eigen::MatrixXf& shares, Divergence divergence, Eigen::Index bins)
      : map(shares.reshaped()) {
    if (divergence == Divergence::kL2) {
      local = 2 * map;
      map_own = local_own = map.squaredNorm();
    } else {
      map = (1 - kSmoothing) * map.array() + kSmoothing / static_cast<float>(bins);
      local = map.array().log();
      map_own = map.dot(local);
    }
  }

  Eigen::VectorXf map;
  Eigen::VectorXf local;
  float map_own = 0;
  float local_own = 0;
};

}  // namespace

AlignedHistogram::AlignedHistogram(const Histogram& histogram, Divergence divergence)
    : divergence_(divergence) {
  const std::vector<Eigen::Vector3f> dominant = DominantDirections(histogram);
  int pair = 0;
  for (int first = 0; first < kDominantDirections; ++first) {
    for (int second = 0; second < kDominantDirections; ++second) {
      if (first == second) continue;
      sensor_from_pair_[pair] = FrameOf(dominant[first], dominant[second]);
      sensor_from_pair_[kPairs + pair++] = FrameOf(dominant[first], -dominant[second]);
    }
  }
  const Eigen::Index bins = histogram.shares.size();
  const Terms rest(histogram.shares.rightCols(Histogram::kBins - kPlanar), divergence, bins);
  map_rest_ = rest.map;
  local_rest_ = rest.local;
  // Zeros fill the columns up to whole vectors.
  const Eigen::Index terms = histogram.shares.rows() * kPlanar;
  map_planar_.setZero((terms + 15) / 16 * 16, kPairs);
  local_planar_.setZero(map_planar_.rows(), Eigen::Index{2} * kPairs);
  for (int frame = 0; frame < 2 * kPairs; ++frame) {
    const Terms planar(PlanarSharesIn(sensor_from_pair_[frame], histogram), divergence, bins);
    local_planar_.col(frame).head(terms) = planar.local;
    local_own_[frame] = planar.local_own + rest.local_own;
    if (frame >= kPairs) continue;
    map_planar_.col(frame).head(terms) = planar.map;
    map_own_[frame] = planar.map_own + rest.map_own;
  }
}

AlignedHistogram::Match AlignedHistogram::Compare(const AlignedHistogram& local) const {
  Eigen::Matrix<float, 2 * kPairs, kPairs> products;
  const auto terms = static_cast<size_t>(map_planar_.rows());
  for (int frame = 0; frame < kPairs; ++frame) {
    kernels::Dots({map_planar_.col(frame).data(), terms}, local.local_planar_.data(), terms,
                  {products.col(frame).data(), size_t{2} * kPairs});
  }
  int map_frame = 0;
  int local_frame = 0;
  const float least = (((-products).colwise() + local.local_own_).rowwise() + map_own_.transpose())
                          .minCoeff(&local_frame, &map_frame);
  const float distance = std::max(least - map_rest_.dot(local.local_rest_), 0.F);
  return {divergence_ == Divergence::kL2 ? std::sqrt(distance) : distance,
          sensor_from_pair_[map_frame] * local.sensor_from_pair_[local_frame].transpose()};
}

}  // namespace cairn
