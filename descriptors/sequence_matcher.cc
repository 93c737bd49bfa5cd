#include "descriptors/sequence_matcher.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace cairn {

void NormalizeLocally(std::span<float> row) {
  constexpr size_t kWindow = 101;
  // Where the sensor stood still, scores hardly vary, and their noise must not be blown up.
  constexpr double kLeastShareOfVariance = 0.05;
  std::vector<Eigen::Array3d> sums(row.size() + 1, Eigen::Array3d::Zero());  // Of powers 0 to 2.
  for (size_t i = 0; i < row.size(); ++i) {
    const double score = row[i];
    sums[i + 1] = sums[i];
    if (std::isfinite(score)) sums[i + 1] += Eigen::Array3d(1, score, score * score);
  }
  const auto variance = [](const Eigen::Array3d& sum) {
    return sum[2] / sum[0] - std::pow(sum[1] / sum[0], 2);
  };
  const double least = kLeastShareOfVariance * variance(sums.back()) + 1e-12;
  const size_t window = std::min(kWindow, row.size());
  for (size_t i = 0; i < row.size(); ++i) {
    const size_t first = std::min(i - std::min(i, window / 2), row.size() - window);
    const Eigen::Array3d sum = sums[first + window] - sums[first];
    const double score = (row[i] - sum[1] / sum[0]) / std::sqrt(std::max(variance(sum), least));
    row[i] = std::isfinite(score) ? static_cast<float>(score) : 0;
  }
}

void SequenceMatcher::Apply(std::vector<float>& row) {
  if (length_ <= 1) return;
  NormalizeLocally(row);
  rows_.push_front(row);
  if (rows_.size() > length_) rows_.pop_back();
  const ptrdiff_t size = std::ssize(row);
  auto best = Eigen::ArrayXf::Map(row.data(), size);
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
}

}  // namespace cairn
