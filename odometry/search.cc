#include "odometry/search.h"

#include <deque>

#include "odometry/seeds.h"
#include "odometry/settings.h"

namespace cairn {
namespace {

constexpr size_t kFewSeeds = 7;
constexpr size_t kWideSeeds = 30;
constexpr size_t kMostSeeds = 200;
constexpr double kFinestExtent = 0.2;  // The finest level reaches so far by itself.
constexpr double kStrayM = 0.4;
constexpr double kUsualShareOfScore = 0.8;

// A pose that Slide finds replaces the best finding, and those that are much nearer to that.
void SlideBest(std::deque<ScanUpdate>& updates, std::span<const MotionHypothesis> motions,
               Findings& found) {
  if (found.all.empty()) return;
  const Finding best = found.best();
  std::optional<Hypothesis> match = updates[best.motion - motions.data()].Slide(best.match);
  if (!match) return;
  const Finding slid{best.motion, *std::move(match)};
  if (!std::isfinite(slid.LogPosterior())) return;
  const auto distance_m = [&](const Finding& other) {
    return (other.match.odom_from_scan.translation() - best.match.odom_from_scan.translation())
        .norm();
  };
  std::erase_if(found.all,
                [&](const Finding& other) { return distance_m(other) < distance_m(slid) / 2; });
  found.all.push_back(slid);
}

}  // namespace

Findings Search(const DownsampledScan& scan, const GridLevels& map,
                std::span<const MotionHypothesis> motions, SweepModel sweep, const History& history,
                const UsualFit& usual) {
  const auto seeds_of = [&](size_t motion, size_t most) {
    return Seeds(motions[motion].prediction.belief().PoseCovariance(), map.grids.back().cell_m(),
                 most);
  };
  const Seeds wide = seeds_of(0, kWideSeeds);
  Findings found{{}, wide.extent, !wide.is_complete};
  std::deque<ScanUpdate> updates;  // Of the first motions.
  const auto keep = [&](size_t motion, Hypothesis match) {
    Finding finding{&motions[motion], std::move(match)};
    if (std::isfinite(finding.LogPosterior())) found.all.push_back(std::move(finding));
  };
  const auto sow = [&](size_t motion, size_t most) {
    for (Hypothesis& match : updates[motion].Search(seeds_of(motion, most).motions))
      keep(motion, std::move(match));
  };
  const auto fits = [&] {
    if (found.all.empty() || !usual.is_known()) return false;
    const Fit& fit = found.best().match.fit;
    return usual.ShareOfScore(fit) > kUsualShareOfScore &&
           usual.Shortfall(fit) < 0.01 + 2 * usual.sigma();
  };

  const auto is_found = [&] { return fits() && found.best().match.chi2 < kFilter.chi2_gate; };

  for (size_t i = 0; i < motions.size() && !is_found(); ++i) {
    sweep.imu = motions[i].imu;
    ScanUpdate& update =
        updates.emplace_back(scan, map, motions[i].prediction.belief(), sweep, history);
    const double extent = i == 0 ? found.extent : seeds_of(i, 1).extent;
    // A model that has learnt from poses that stuck to the beams' pattern is sure of the next too.
    // Only the coarsest level breaks that circle.
    const bool is_near = motions[i].is_measured && extent < kFinestExtent;
    if (!is_near) keep(i, update.Follow(kGridLevels - 1));
    // That level also draws a scan which reaches beyond the map onto what is mapped.
    const bool has_strayed =
        !found.all.empty() && found.all.back().match.change.head<3>().norm() > kStrayM;
    if (!is_near && has_strayed) keep(i, update.Follow(1));
    if (is_near || has_strayed || (motions[i].is_measured && !is_found()))
      keep(i, update.Follow(0));
    if (extent > (fits() ? 3 : 0.5)) sow(i, kFewSeeds);
  }
  if (found.is_wide && fits()) sow(0, kWideSeeds);
  for (size_t i = 0; i < updates.size() && !fits(); ++i) {
    if (!seeds_of(i, kFewSeeds).is_complete) sow(i, kMostSeeds);
  }
  if (!history.was_constrained) SlideBest(updates, motions, found);
  return found;
}

}  // namespace cairn
