#include "descriptors/sequence_matcher.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace cairn {

void NormalizeLocally(std::span<float> row) {
  constexpr size_t kWindow = 101;
  // Where the sensor stood still, scores hardly vary, and their noise must not be blown up.
  constexpr double kLeastShareOfVariance = 0.05;
  const auto term = [&](size_t i) { return Eigen::Vector3d(1, static_cast<double>(i), row[i]); };
  std::vector<Eigen::Matrix3d> sums(row.size() + 1, Eigen::Matrix3d::Zero());  // Of their products.
  for (size_t i = 0; i < row.size(); ++i) {
    sums[i + 1] = sums[i];
    if (std::isfinite(row[i])) sums[i + 1] += term(i) * term(i).transpose();
  }
  const auto covariance_of = [](const Eigen::Matrix3d& sum) -> Eigen::Matrix3d {
    return sum / sum(0, 0) - sum.col(0) * sum.row(0) / (sum(0, 0) * sum(0, 0));
  };
  const double least = kLeastShareOfVariance * covariance_of(sums.back())(2, 2) + 1e-12;
  const size_t window = std::min(kWindow, row.size());
  for (size_t i = 0; i < row.size(); ++i) {
    const size_t first = std::min(i - std::min(i, window / 2), row.size() - window);
    const Eigen::Matrix3d sum = sums[first + window] - sums[first];
    const Eigen::Matrix3d covariance = covariance_of(sum);
    // Near an end the window lies to one side, and its mean would favour scores that rise to it.
    const double slope = covariance(1, 2) / covariance(1, 1);
    const Eigen::Vector3d offset = term(i) - sum.col(0) / sum(0, 0);
    const double score =
        (offset[2] - slope * offset[1]) / std::sqrt(std::max(covariance(2, 2), least));
    row[i] = std::isfinite(score) ? static_cast<float>(score) : 0;
  }
}

void SequenceMatcher::Apply(std::vector<float>& row) {
  if (length_ <= 1) return;
  const ptrdiff_t size = std::ssize(row);
  auto best = Eigen::ArrayXf::Map(row.data(), size);
  const float usual = best.isFinite().select(best, 0).sum() /
                      static_cast<float>(std::max<ptrdiff_t>(best.isFinite().count(), 1));
  best = best.isFinite().select(best - usual, 0);
  rows_.push_front(row);
  if (rows_.size() > length_) rows_.pop_back();
  Eigen::ArrayXf sum(size);
  for (const double speed : {0.75, 1.0, 1.33, -0.75, -1.0, -1.33}) {
    sum = Eigen::ArrayXf::Map(rows_.front().data(), size);
    for (size_t back = 1; back < rows_.size(); ++back) {
      const ptrdiff_t shift = std::clamp<ptrdiff_t>(std::lround(speed * back), -size, size);
      const ptrdiff_t inside = size - std::abs(shift);
      const ptrdiff_t start = std::max<ptrdiff_t>(shift, 0);
      sum.segment(start, inside) += Eigen::ArrayXf::Map(rows_[back].data() + start - shift, inside);
      best = best.max(sum / std::sqrt(static_cast<float>(back + 1)));
    }
  }
  best += usual * std::sqrt(static_cast<float>(length_));
}

}  // namespace cairn
