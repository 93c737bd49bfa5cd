#include "odometry/odometry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/lie.h"
#include "odometry/degeneracy.h"

namespace cairn {
namespace {

constexpr double kPoorFit = 0.9;      // Of the usual fit: search more widely.
constexpr double kDoubtfulFit = 0.8;  // Of the usual fit: reconsider.
constexpr double kClearlyBetter = 1.02;
constexpr double kLostFit = 0.4;            // Of the usual fit.
constexpr double kDoubtfulStructure = 0.7;  // Of the usual fit without the ground.
constexpr double kLostStructure = 0.45;
constexpr double kWeakShare =
    0.06;                      // Of the hold on the position: the beams' pattern can give this.
constexpr double kGuessM = 2;  // How far off a pose may be that is only a guess.
constexpr double kDoubtM = 0.5;
constexpr double kGuessRad = 0.2;

bool Strays(const Pose& pose, const Pose& predicted) {
  return (pose.translation() - predicted.translation()).norm() > 0.4;
}

// Whether no acceleration could have taken the sensor from any of the guesses to this pose.
bool IsSudden(const Pose& pose, std::span<const Pose> guesses, double elapsed_s) {
  constexpr double kMostAccelerationMps2 = 5;
  constexpr double kLeverM = 3;
  return std::ranges::all_of(guesses, [&](const Pose& guess) {
    const Pose leap = guess.inverse() * pose;
    return leap.translation().norm() + kLeverM * AngleOf(leap) >
           kDoubtM + kMostAccelerationMps2 * elapsed_s * elapsed_s;
  });
}

// Every heading, for a sensor that may have been turned or carried a few metres unseen.
std::vector<Pose> AllAround(const Pose& pose) {
  std::vector<Pose> guesses;
  for (int degrees = 0; degrees < 360; degrees += 20) {
    for (const auto& [x, y] : {std::pair{0, 0}, {4, 0}, {-4, 0}, {0, 4}, {0, -4}}) {
      guesses.push_back(pose * FromAngles(Eigen::Vector3d(x, y, 0), {0, 0, degrees * kDegree}));
    }
  }
  return guesses;
}

// For a poor result. Wrong labels can mislead, and so can the coarsest level, where a thin scan has
// few cells. So this tries every guess by geometry alone, and lets the finest level judge.
Pose Reconsider(CellLevels cells, const GridLevels& map, const Correction& correction,
                const Pose& found, std::vector<Pose> guesses) {
  for (std::vector<Cell>& level : cells) {
    for (Cell& cell : level) cell.label = kAnyClass;
  }
  SeNdt ndt(cells, map);
  ndt.SetCorrection(correction);
  const std::vector<Pose> spread = Spread(guesses.back(), 1);
  guesses.insert(guesses.end(), spread.begin() + 1, spread.end());
  Registration best = ndt.Refine(found);
  for (const Pose& guess : guesses) {
    for (const int level : {1, 2}) {
      const Registration other = ndt.Refine(guess, level);
      if (Score(other) > kClearlyBetter * Score(best)) best = other;
    }
  }
  return best.target_from_source;
}

// The sweep's own motion differs from the mean since the last scan whenever the sensor jolts.
// Returns the change that the matches call for, held back by how hard a jolt can be.
Vector6d Jolt(const PairCost& evidence) {
  Vector6d deviations;
  deviations << 0.05, 0.05, 0.05, 0.02, 0.02, 0.02;
  const Matrix6d prior = deviations.cwiseAbs2().cwiseInverse().asDiagonal();
  return -(evidence.hessian + prior).ldlt().solve(evidence.gradient);
}

// A running mean that starts at the first value.
void Follow(double& mean, double value) { mean = mean == 0 ? value : std::lerp(mean, value, 0.15); }

}  // namespace

Registration Odometry::Locate(SeNdt& ndt, const std::vector<Pose>& guesses) {
  Registration found = ndt.Search(guesses);
  if (usual_coarse_fit_ == 0 || !was_held_ || Score(found) < kPoorFit * usual_coarse_fit_) {
    const Registration wide = ndt.Search(Spread(guesses.back(), 2.5));
    if (Score(wide) > kClearlyBetter * Score(found)) found = wide;
  }
  Follow(usual_coarse_fit_, Score(found));
  return found;
}

bool Odometry::IsLost(const Registration& match) const {
  return match.fit <= kLostFit * usual_fit_ ||
         match.structure_fit < kLostStructure * usual_structure_fit_;
}

bool Odometry::IsDoubtful(const Registration& match, std::span<const Pose> guesses,
                          double elapsed_s) const {
  constexpr double kSlightShare = 0.025;
  constexpr double kPoorStructure = 0.65;
  // A slight hold keeps a pose that fits well. It doesn't prove one that was adrift.
  if (match.weakest_share < kSlightShare && (match.structure_fit < kPoorStructure || !was_held_)) {
    return true;
  }
  const bool is_sudden = usual_fit_ > 0 && IsSudden(match.target_from_source, guesses, elapsed_s);
  // A step from a pose that was not held takes up that pose's error.
  return is_sudden && (!was_held_ || match.weakest_share < kWeakShare ||
                       match.structure_fit < kPoorFit * usual_structure_fit_);
}

Odometry::Estimate Odometry::Register(DownsampledScan& scan, const GridLevels& map,
                                      const std::vector<Pose>& guesses) {
  const double sweep_s = calibration_.SweepSeconds(scan);
  const double elevation_rad = calibration_.elevation_rad();
  const std::optional<Eigen::Vector3d> turn = motion_.EvenOutTurn(scan, sweep_s);
  const auto sweep_to = [&](const Pose& pose) {
    Vector6d twist = sweep_s * motion_.VelocityTo(scan, pose);
    if (turn) twist.tail<3>() = *turn;
    return twist;
  };
  SeNdt ndt(scan.cells, map);
  const auto refine = [&](const Pose& pose, const Vector6d& sweep_motion) {
    ndt.SetCorrection(Correction(sweep_motion, elevation_rad));
    return Estimate{ndt.Refine(pose), sweep_motion};
  };

  ndt.SetCorrection(Correction(sweep_to(guesses.front()), elevation_rad));
  const Pose rough = Locate(ndt, guesses).target_from_source;
  Estimate found = refine(rough, sweep_to(rough));
  // A first step has no usual fit to be judged by, and standing still fits the beams' pattern.
  const bool is_weak_start = usual_fit_ == 0 && found.match.weakest_share < kWeakShare;
  if (is_weak_start || found.match.fit < kDoubtfulFit * usual_fit_ ||
      found.match.structure_fit < kDoubtfulStructure * usual_structure_fit_) {
    const Pose better =
        Reconsider(scan.cells, map, Correction(sweep_to(guesses.back()), elevation_rad),
                   found.match.target_from_source, guesses);
    found = refine(better, sweep_to(better));
  }
  // The coarse levels can pull the pose away: for nothing where little holds it, or to a
  // look-alike.
  if (found.match.weakest_share < kWeakShare
          ? Strays(found.match.target_from_source, guesses.front())
          : IsSudden(found.match.target_from_source, guesses, motion_.SecondsTo(scan))) {
    const Estimate steady = refine(guesses.front(), sweep_to(guesses.front()));
    const bool is_worse = Score(found.match) > kClearlyBetter * Score(steady.match);
    found = is_worse ? refine(found.match.target_from_source, found.sweep_motion) : steady;
  }
  if (IsLost(found.match)) {
    ndt.SetCorrection(Correction(Vector6d::Zero(), elevation_rad));
    const Estimate anywhere =
        refine(ndt.Search(AllAround(odom_from_found_)).target_from_source, Vector6d::Zero());
    if (anywhere.match.structure_fit < kDoubtfulStructure * usual_structure_fit_) return found;
    found = anywhere;
  }
  if (sweep_s == 0) return found;
  const Pose& pose = found.match.target_from_source;
  return refine(pose, found.sweep_motion + Jolt(ndt.SweepEvidence(pose)));
}

void Odometry::Conclude(DownsampledScan& scan, const Estimate& estimate, const Pose& predicted,
                        ScanResult& result) {
  const Registration& match = estimate.match;
  const double sweep_s = calibration_.SweepSeconds(scan);
  result.fit = match.fit;
  if (IsLost(match)) {
    result.state = TrackingState::kLost;
    scan.Apply(
        Correction(sweep_s * motion_.VelocityTo(scan, predicted), calibration_.elevation_rad()));
    return;
  }
  ResolveFreeDirections(scan, match, predicted, result);
  const Correction correction(estimate.sweep_motion, calibration_.elevation_rad());
  if (result.state == TrackingState::kTracking) {
    calibration_.Observe(scan, result.odom_from_scan,
                         scan.sweep_s > 0 && sweep_s > 0
                             ? estimate.sweep_motion / sweep_s
                             : motion_.VelocityTo(scan, result.odom_from_scan));
  }
  Follow(usual_fit_, match.fit);
  Follow(usual_structure_fit_, match.structure_fit);
  if (!correction.IsNone()) scan.Apply(correction);
}

std::optional<Correction> Odometry::FirstCorrection(const DownsampledScan& second,
                                                    const GridLevels& map) {
  const double sweep_s = calibration_.SweepSeconds(second);
  if (sweep_s == 0 || motion_.SecondsTo(second) == 0 || travel_m_ > 0) return std::nullopt;
  // Both are skewed alike, so they match well as they are.
  SeNdt ndt(second.cells, map);
  const std::vector<Pose> guesses = motion_.Guesses(second);
  ScanResult found;
  ResolveFreeDirections(second, ndt.Refine(Locate(ndt, guesses).target_from_source),
                        guesses.front(), found);
  motion_.SetStep(second, found.odom_from_scan);
  return Correction(sweep_s * motion_.VelocityTo(second, found.odom_from_scan));
}

// A first scan has only itself to fit.
void Odometry::Restart(const DownsampledScan& scan, float cell_m, ScanResult& result) {
  const Registration own = SeNdt(scan.cells, GridsOf(scan.points, cell_m)).Refine(Pose::Identity());
  result.fit = own.fit;
  result.covariance = own.covariance;
  odom_from_found_ = result.odom_from_scan;
  usual_coarse_fit_ = usual_fit_ = usual_structure_fit_ = 0;
}

ScanResult Odometry::Track(DownsampledScan& scan, const GridLevels& map) {
  calibration_.SetPhases(scan);
  if (!has_started_) motion_.Advance(scan, scan.base_from_lidar, false);
  const std::vector<Pose> guesses = motion_.Guesses(scan);
  ScanResult result{.time_s = scan.time_s,
                    .odom_from_scan = guesses.front(),
                    .covariance = Variances(kGuessM, kGuessRad),
                    .sweep_s = scan.sweep_s};
  bool is_measured = false;
  if (scan.points.size() < kLeastUsableVoxels) {
    result.state = TrackingState::kSkipped;
    was_held_ = false;
  } else if (!has_started_) {
    has_started_ = true;
    scan.Apply(Correction(Vector6d::Zero(), calibration_.elevation_rad()));
    Restart(scan, map.grids[0].cell_m(), result);
  } else {
    const Estimate estimate = Register(scan, map, guesses);
    const bool is_doubtful = IsDoubtful(estimate.match, guesses, motion_.SecondsTo(scan));
    Conclude(scan, estimate, guesses.front(), result);
    is_measured = result.state != TrackingState::kLost;
    if (is_doubtful && result.state == TrackingState::kTracking) {
      result.state = TrackingState::kDegenerate;
      result.covariance += Variances(kDoubtM, 0);
    }
    was_held_ = result.state == TrackingState::kTracking;
  }
  result.velocity = motion_.VelocityTo(scan, result.odom_from_scan);
  travel_m_ +=
      (result.odom_from_scan.translation() - motion_.odom_from_last().translation()).norm();
  result.travel_m = travel_m_;
  // The step from a guessed pose holds the guess's error too.
  const bool follows_found = odom_from_found_.isApprox(motion_.odom_from_last(), 1e-12);
  motion_.Advance(
      scan, result.odom_from_scan,
      is_measured && (follows_found || !Strays(result.odom_from_scan, guesses.front())));
  if (is_measured) odom_from_found_ = result.odom_from_scan;
  return result;
}

}  // namespace cairn
