#include "slam/odometry.h"

#include <algorithm>
#include <cmath>

#include "ndt/lie.h"

namespace cairn {
namespace {

constexpr double kPoorFit = 0.9;      // Of the usual fit: search more widely.
constexpr double kDoubtfulFit = 0.8;  // Of the usual fit: reconsider.
constexpr double kClearlyBetter = 1.02;
constexpr double kLeastPeriodS = 0.005;  // Scans closer in time give no velocity.
constexpr double kLostFit = 0.4;         // Of the usual fit.
constexpr double kDegenerateShare = 0.01;

// Turns and shifts of about the coarsest level's reach, around a guess.
std::vector<Pose> Spread(const Pose& guess, double shift_m) {
  std::vector<Pose> guesses;
  for (int axis = 0; axis < 6; ++axis) {
    for (const double sign : {-1, 1}) {
      const double size = axis < 3 ? shift_m : 12 * kDegree;
      if (axis != 2) guesses.push_back(guess * Exp(sign * size * Vector6d::Unit(axis)));
      if (axis == 5) guesses.push_back(guess * Exp(2.5 * sign * size * Vector6d::Unit(axis)));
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
  guesses.insert(guesses.end(), spread.begin(), spread.end());
  Registration best = ndt.Refine(found);
  for (const Pose& guess : guesses) {
    for (const int level : {1, 2}) {
      const Registration other = ndt.Refine(guess, level);
      if (other.fit > kClearlyBetter * best.fit) best = other;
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

double Odometry::SecondsSinceLast(const ThinScan& scan) const {
  const double elapsed_s = scan.time_s - last_.time_s;
  // Where the clock stands still or steps back, the last period is the best guess.
  if (!std::isfinite(elapsed_s) || elapsed_s < kLeastPeriodS) return step_s_;
  return std::max(elapsed_s, scan.sweep_s);
}

std::vector<Pose> Odometry::Guesses(double elapsed_s) const {
  // Scans come at a fixed rate or after a fixed distance, and a carried sensor sways to and fro.
  const double stretch = step_s_ > 0 && elapsed_s > 0 ? std::min(elapsed_s / step_s_, 5.0) : 1;
  Vector6d straight = step_;
  straight.tail<3>().setZero();
  std::vector<Pose> guesses = {last_.odom_from_scan * Exp(stretch * step_)};
  if (std::abs(stretch - 1) * step_.head<3>().norm() > 0.5) {
    guesses.push_back(last_.odom_from_scan * Exp(step_));
  }
  if (step_.tail<3>().norm() > 2 * kDegree) guesses.push_back(last_.odom_from_scan * Exp(straight));
  return guesses;
}

Registration Odometry::Locate(SeNdt& ndt, const std::vector<Pose>& guesses) {
  Registration found = ndt.Search(guesses);
  if (usual_coarse_fit_ == 0 || found.fit < kPoorFit * usual_coarse_fit_) {
    const Registration wide = ndt.Search(Spread(guesses.back(), 2.5));
    if (wide.fit > kClearlyBetter * found.fit) found = wide;
  }
  Follow(usual_coarse_fit_, found.fit);
  return found;
}

void Odometry::Register(ThinScan& scan, const GridLevels& map, ScanResult& result) {
  const double elapsed_s = SecondsSinceLast(scan);
  const auto velocity_to = [&](const Pose& pose) -> Vector6d {
    if (elapsed_s == 0) return Vector6d::Zero();
    return Log(last_.odom_from_scan.inverse() * pose) / elapsed_s;
  };
  const double sweep_s = calibration_.SweepSeconds(scan);
  const double elevation_rad = calibration_.elevation_rad();
  const std::vector<Pose> guesses = Guesses(elapsed_s);

  SeNdt ndt(scan.cells, map);
  ndt.SetCorrection(Correction(sweep_s * velocity_to(guesses.front()), elevation_rad));
  const Pose rough = Locate(ndt, guesses).target_from_source;
  Vector6d sweep_motion = sweep_s * velocity_to(rough);
  ndt.SetCorrection(Correction(sweep_motion, elevation_rad));
  Registration found = ndt.Refine(rough);
  if (found.fit < kDoubtfulFit * usual_fit_) {
    const Pose better = Reconsider(scan.cells, map,
                                   Correction(sweep_s * velocity_to(guesses.back()), elevation_rad),
                                   found.target_from_source, guesses);
    sweep_motion = sweep_s * velocity_to(better);
    ndt.SetCorrection(Correction(sweep_motion, elevation_rad));
    found = ndt.Refine(better);
  }
  if (sweep_s != 0) {
    sweep_motion += Jolt(ndt.SweepEvidence(found.target_from_source));
    ndt.SetCorrection(Correction(sweep_motion, elevation_rad));
    found = ndt.Refine(found.target_from_source);
  }

  result.odom_from_scan = found.target_from_source;
  result.covariance = found.covariance;
  result.fit = found.fit;
  if (found.fit <= kLostFit * usual_fit_) {
    result.state = TrackingState::kLost;
  } else if (found.weakest_share < kDegenerateShare) {
    result.state = TrackingState::kDegenerate;
  } else {
    calibration_.Observe(scan, result.odom_from_scan,
                         scan.sweep_s > 0 && sweep_s > 0 ? sweep_motion / sweep_s
                                                         : velocity_to(result.odom_from_scan));
  }
  Follow(usual_fit_, found.fit);
  scan.Apply(Correction(sweep_motion, elevation_rad));
  step_ = Log(last_.odom_from_scan.inverse() * result.odom_from_scan);
  step_s_ = elapsed_s;
}

std::optional<Correction> Odometry::FirstCorrection(const ThinScan& second, const GridLevels& map) {
  const double sweep_s = calibration_.SweepSeconds(second);
  const double elapsed_s = SecondsSinceLast(second);
  if (sweep_s == 0 || elapsed_s == 0) return std::nullopt;
  // Both are skewed alike, so they match well as they are.
  SeNdt ndt(second.cells, map);
  const Pose rough = Locate(ndt, {last_.odom_from_scan}).target_from_source;
  step_ = Log(last_.odom_from_scan.inverse() * ndt.Refine(rough).target_from_source);
  step_s_ = elapsed_s;
  return Correction(sweep_s / elapsed_s * step_);
}

ScanResult Odometry::Track(ThinScan& scan, const GridLevels& map) {
  ScanResult result;
  result.time_s = scan.time_s;
  if (scan.points.size() < kLeastUsableVoxels) {
    result.state = TrackingState::kSkipped;
    result.odom_from_scan = Guesses(SecondsSinceLast(scan)).front();
  } else if (map.grids[0].size() == 0) {
    result.odom_from_scan = last_.odom_from_scan;
    scan.Apply(Correction(Vector6d::Zero(), calibration_.elevation_rad()));
    result.covariance.setZero();
    result.fit = 1;
  } else {
    Register(scan, map, result);
  }
  const Pose step = last_.odom_from_scan.inverse() * result.odom_from_scan;
  result.travel_m = last_.travel_m + step.translation().norm();
  last_ = result;
  return result;
}

}  // namespace cairn
