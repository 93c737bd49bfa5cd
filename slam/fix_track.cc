#include "slam/fix_track.h"

#include <algorithm>
#include <cmath>

#include "graph/earth.h"

namespace cairn {
namespace {

constexpr size_t kKeptPoses = 50;  // A receiver may be seconds late.
constexpr double kSameMomentS = 0.06;
// The fixes that share an error share the weight of one. Large errors have slow causes, such as the
// ionosphere and reflections, and last longer.
constexpr double kErrorLastsSPerM = 50;
constexpr double kLeastPeriodS = 0.9;
constexpr double kSameSpotM = 0.5;
constexpr int kMostAtOneSpot = 10;

}  // namespace

std::optional<NodeFix> FixTrack::Place(const Fix& fix) const {
  if (fix.time_s < poses_.front().time_s - kSameMomentS) return std::nullopt;
  const auto after = std::ranges::lower_bound(poses_.begin(), poses_.end() - 1, fix.time_s, {},
                                              &TimedPose::time_s);
  const auto before = after == poses_.begin() ? after : after - 1;
  const double share = std::clamp(
      (fix.time_s - before->time_s) / std::max(after->time_s - before->time_s, 1e-9), 0.0, 1.0);
  const Eigen::Vector3d from = before->odom_from_scan * fix.antenna;
  const Eigen::Vector3d step = after->odom_from_scan * fix.antenna - from;
  // Between two scans, the way need not be straight or even.
  const double way_m = share * (1 - share) * step.norm() / 2;
  return NodeFix{0, from + share * step, InEarth(fix), std::hypot(fix.sigma_m, way_m),
                 std::min((fix.time_s - taken_s_) / (kErrorLastsSPerM * fix.sigma_m), 1.0)};
}

bool FixTrack::IsNew(const Fix& fix, const NodeFix& placed) {
  const bool is_better = placed.sigma_m < taken_.sigma_m / 2;
  const bool has_moved = (placed.antenna - taken_.antenna).norm() > kSameSpotM;
  if (!is_better &&
      (fix.time_s - taken_s_ < kLeastPeriodS || (!has_moved && taken_here_ >= kMostAtOneSpot))) {
    return false;
  }
  taken_here_ = has_moved ? 1 : taken_here_ + 1;
  taken_s_ = fix.time_s;
  taken_ = placed;
  return true;
}

std::vector<NodeFix> FixTrack::Add(const Frame& frame) {
  const ScanResult& scan = frame.result;
  if (!poses_.empty() && scan.time_s < poses_.back().time_s) *this = {};  // Another clock.
  for (const Fix& fix : frame.downsampled.fixes) {
    if (fix.time_s <= newest_s_) continue;
    newest_s_ = fix.time_s;
    waiting_.push_back(fix);
  }
  if (frame.starts_piece || scan.state == TrackingState::kLost) poses_.clear();
  if (frame.is_registered()) poses_.push_back({scan.time_s, scan.odom_from_scan});
  if (poses_.size() > kKeptPoses) poses_.pop_front();
  std::vector<NodeFix> placed;
  for (; !waiting_.empty() &&
         waiting_.front().time_s <= scan.time_s + (frame.is_registered() ? 1e-3 : -10);
       waiting_.pop_front()) {
    const std::optional<NodeFix> fix =
        frame.is_registered() ? Place(waiting_.front()) : std::nullopt;
    if (fix && IsNew(waiting_.front(), *fix)) placed.push_back(*fix);
  }
  return placed;
}

}  // namespace cairn
