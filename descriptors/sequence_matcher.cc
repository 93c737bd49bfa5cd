#include "descriptors/sequence_matcher.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

namespace cairn {

void SequenceMatcher::Apply(std::vector<float>& row) {
  if (length_ <= 1) return;
  rows_.push_front(row);
  if (rows_.size() > length_) rows_.pop_back();
  const ptrdiff_t size = std::ssize(row);
  const auto own = Eigen::ArrayXf::Map(rows_.front().data(), size);
  auto best = Eigen::ArrayXf::Map(row.data(), size);
  best.setConstant(std::numeric_limits<float>::lowest());
  Eigen::ArrayXf sum(size);
  for (const double speed : {0.75, 1.0, 1.33, -0.75, -1.0, -1.33}) {
    sum = own;
    for (size_t back = 1; back < rows_.size(); ++back) {
      const ptrdiff_t shift = std::clamp<ptrdiff_t>(std::lround(speed * back), -size, size);
      const ptrdiff_t inside = size - std::abs(shift);
      const ptrdiff_t start = std::max<ptrdiff_t>(shift, 0);
      sum.segment(start, inside) += Eigen::ArrayXf::Map(rows_[back].data() + start - shift, inside);
      // Where the line leaves the matrix, its end stands in.
      const ptrdiff_t outside = shift > 0 ? 0 : inside;
      sum.segment(outside, size - inside) += own.segment(outside, size - inside);
    }
    best = best.max(sum / static_cast<float>(rows_.size()));
  }
}

}  // namespace cairn
