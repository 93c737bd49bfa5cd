#pragma once

#include <algorithm>
#include <cmath>

#include "ndt/se_ndt.h"

namespace cairn {

// How well this sensor's scans have lately fitted.
class UsualFit {
 public:
  void Observe(const Fit& fit) {
    // A young map fits better with each scan, which says nothing of how much worse one may.
    const double shortfall = std::clamp(Shortfall(fit), -sigma(), 4 * sigma());
    ++count_;
    variance_ = std::lerp(variance_, std::max(1.5 * shortfall * shortfall, 1e-5),
                          std::max(1 / (count_ + 1), 0.05));
    const double rate = std::max(1 / count_, 0.5);
    precision_ = std::lerp(precision_, Precision(fit), rate);
    score_ = std::lerp(score_, fit.Score(), rate);
  }

  bool is_known() const { return count_ > 0; }
  bool is_young() const { return count_ < 3; }

  // It hardly falls where a scan reaches beyond the map, and does at a wrong place.
  double Precision(const Fit& fit) const { return fit.Precision(precision_); }
  // By how much its logarithm is below the usual one, and the standard deviation of that.
  double Shortfall(const Fit& fit) const {
    return is_known() ? std::log(precision_ / Precision(fit)) : 0;
  }
  double sigma() const { return std::sqrt(variance_); }

  double ShareOfScore(const Fit& fit) const { return is_known() ? fit.Score() / score_ : 1; }

 private:
  double count_ = 0;
  double precision_ = 0.75;
  double score_ = 0;
  double variance_ = 0.03 * 0.03;
};

}  // namespace cairn
