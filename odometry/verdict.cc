#include "odometry/verdict.h"

#include "odometry/settings.h"

namespace cairn {
namespace {

// These part right poses from wrong ones in six real recordings with random gaps and cuts.
constexpr double kWrongShortfall = 0.18;
constexpr double kRightPrecision = 0.7;
constexpr double kLeastShareOfScore = 0.3;
// By so many times, a right pose leaves less unexplained than any other place does.
constexpr double kLeastContrast = 1.25;
constexpr double kClearContrast = 1.6;

constexpr double kFewCells = 20;
constexpr double kFreeVariance = 0.1;  // In square metres.

// In units of what still counts as the same pose.
double Distance(const Vector6d& motion) {
  return std::max(motion.head<3>().norm() / 0.4, motion.tail<3>().norm() / (4 * kDegree));
}

// The motion from one to the other, without what the first leaves free anyway.
Vector6d Difference(const Hypothesis& from, const Hypothesis& to) {
  Vector6d motion = Log(from.odom_from_scan.inverse() * to.odom_from_scan);
  if (from.weak.empty()) return motion;
  return CovarianceOf(from.claimed) * (from.information.topLeftCorner<6, 6>() * motion);
}

// Along a free motion, the fit is best where the beams' pattern repeats. Only the prior counts.
const Finding& Winner(const Findings& found) {
  const Finding& fittest = found.best();
  const auto log_prior = [&](const Finding& other) {
    return Distance(Difference(fittest.match, other.match)) < 0.2 ? other.LogPrior() : -INFINITY;
  };
  return fittest.match.weak.empty() ? fittest : *std::ranges::max_element(found.all, {}, log_prior);
}

bool HasStood(const Hypothesis& match, const MotionHypothesis& first,
              const Pose& odom_from_fitted) {
  const auto way_m = [&](const Pose& to) {
    return (to.translation() - odom_from_fitted.translation()).norm();
  };
  constexpr double kStrideM = 1;  // Someone who carries a sensor may stop within any.
  return 5 * std::max(way_m(match.odom_from_scan), kStrideM) <
         way_m(first.prediction.belief().mean.pose);
}

// How the other findings stand to the winner.
struct Field {
  Field(const Findings& found, const Finding& winner, const MotionHypothesis& first) {
    const double best = found.best().LogPosterior();
    for (const Finding& other : found.all) {
      const Vector6d difference = Difference(winner.match, other.match);
      const double odds = std::exp(best - other.LogPosterior());
      if (Distance(difference) < 1) {
        chi2 = std::min(chi2, other.match.chi2);
        if (other.motion == &first) first_chi2 = std::min(first_chi2, other.match.chi2);
      } else if (odds < kFilter.odds) {
        rivals += difference * difference.transpose() / (1 + odds);
      }
      if (Distance(difference) > 3 && other.match.fit.Score() > 0.6 * winner.match.fit.Score()) {
        by_chance = std::max(by_chance, other.match.fit.Precision(0.5));
      }
    }
  }

  Matrix6d rivals = Matrix6d::Zero();
  double by_chance = 0.3;  // The best precision at any other place.
  // Of the winner's place: the least that any account of the motion gives it, and the first's.
  double chi2 = INFINITY;
  double first_chi2 = INFINITY;
};

}  // namespace

Verdict Judge(const Findings& found, const MotionHypothesis& first, const UsualFit& usual,
              const Pose& odom_from_fitted) {
  if (found.all.empty()) return {{&first, {}}, true};
  Verdict verdict{Winner(found)};
  const Hypothesis& match = verdict.match;
  const Field field(found, verdict, first);
  verdict.rivals = field.rivals;

  const double precision = usual.Precision(match.fit);
  const double contrast = (1 - field.by_chance) / (1 - precision);
  const double share = usual.ShareOfScore(match.fit);
  const double shortfall = usual.Shortfall(match.fit);
  // At the map's edge, even a right pose falls short a little.
  const double excess = shortfall + 0.1 * std::log(std::min(share, 1.0));
  const double scatter = 3 * usual.sigma();
  // Another sensor that confirms the pose outweighs a poor fit.
  const bool is_expected = field.first_chi2 < kFilter.chi2_gate && found.extent < 1;
  const bool is_confirmed = first.is_measured && is_expected;

  // The fit has more outliers than its scatter says, so an expected pose is allowed twice that.
  // If it scatters by more than a wrong pose falls short, it tells nothing.
  verdict.is_uncertain =
      (!is_confirmed && scatter > kWrongShortfall) || !field.rivals.isZero(0) ||
      (!is_confirmed &&
       shortfall > std::min((0.003 + scatter) * (is_expected ? 2 : 1), kWrongShortfall)) ||
      (precision < kRightPrecision && match.fit.matched > kFewCells) ||
      (found.extent > 1 && contrast < kClearContrast);
  const bool is_trusted = first.trust > kFilter.imu_trusted;
  verdict.is_sudden =
      ((is_trusted ? field.first_chi2 : field.chi2) > kFilter.chi2_gate ||
       (first.imu != nullptr && verdict.motion->imu == nullptr)) &&
      Distance(Log(first.prediction.belief().mean.pose.inverse() * match.odom_from_scan)) > 1.5;
  verdict.may_be_right = excess < 1.5 * kWrongShortfall && field.chi2 < kFilter.chi2_gate;
  verdict.is_lost = share < kLeastShareOfScore * (is_confirmed ? 0.5 : 1);
  if (is_confirmed) return verdict;
  verdict.is_lost |= is_trusted && verdict.is_sudden && shortfall > 0;
  if (found.is_wide && usual.is_known()) {
    const bool is_free = std::ranges::any_of(
        match.weak, [](const auto& weak) { return weak.variance > kFreeVariance; });
    verdict.is_lost |= excess > kWrongShortfall || is_free || contrast < kLeastContrast;
    // In a place that repeats, any scan is much like the last. If the sensor has stood still,
    // against the prediction, it sees the same and fits as usual.
    if ((verdict.is_uncertain || shortfall > usual.sigma()) &&
        HasStood(match, first, odom_from_fitted)) {
      verdict.is_lost = true;
      verdict.may_be_right = false;
    }
  } else {
    verdict.is_lost |= excess > std::max(kWrongShortfall, scatter);
  }
  return verdict;
}

}  // namespace cairn
