#include "odometry/scan_update.h"

#include <tbb/parallel_for.h>

#include <Eigen/LU>

#include "odometry/settings.h"

namespace cairn {
namespace {

using Eigen::MatrixXd;

// A slight constraint keeps a pose that is right. It doesn't prove one that was adrift.
constexpr double kConvincingShare = 0.015;
constexpr double kConvincingFit = 0.75;  // Off the ground.
// A map of a few scans shows few normals, so a share understates what it measures.
constexpr double kYoungMapShare = 0.0005;
constexpr double kStillM = 0.3;
// The map's own errors pass for this much motion in a sweep, and the same in scan after scan.
constexpr double kFalseSweepM = 0.05;
constexpr double kFalseSweepRad = 0.005;
// Without an IMU, the twist and the map that it deskews can set each other swinging, unless that
// variance is taken so many times.
constexpr double kUnaidedCaution = 9;
// On a plane, the pose is adrift, so the slope under it is that of another spot.
constexpr double kAdriftM = 0.5;
constexpr double kAdriftRad = 0.05;
// A cell keeps its shape through a sweep that rotates by less.
constexpr double kRigidSweepRad = 4 * kDegree;

// The negative logarithm of Student's density with four degrees of freedom, in six dimensions.
// Motion has far more jolts than a normal distribution allows.
double Surprise(double chi2) { return 5 * std::log1p(chi2 / 4); }

bool BendsCells(const DownsampledScan& scan, const Vector6d& sweep_motion) {
  return scan.is_interleaved ? Reach(sweep_motion) > VoxelCloud::kVoxelM
                             : sweep_motion.tail<3>().norm() > kRigidSweepRad;
}

}  // namespace

MatrixXd Loosening(const MatrixXd& information, const MatrixXd& slack) {
  return (MatrixXd::Identity(slack.rows(), slack.cols()) + information * slack).inverse();
}

void ApplyDeskew(const State& state, const SweepModel& sweep, DownsampledScan& scan) {
  scan.Apply(Deskew(state, sweep));
  if (BendsCells(scan, sweep.sweep_s * state.twist)) scan.Regroup();
}

ScanUpdate::ScanUpdate(const DownsampledScan& scan, const GridLevels& map, const Belief& predicted,
                       const SweepModel& sweep, const History& history)
    : scan_(scan),
      predicted_(predicted),
      sweep_(sweep),
      measured_sweep_s_(history.is_twist_known ? sweep.sweep_s : 0),
      history_(history),
      prior_{predicted.mean.pose, InverseOf(predicted.PoseCovariance())},
      prior_information_(MatrixXd(predicted.covariance.topLeftCorner<12, 12>()).inverse()),
      ndt_(cells_, map, SeNdt::Use::kFilter) {
  DeskewAs(Vector12d::Zero());
}

void ScanUpdate::DeskewAs(const Vector12d& change) {
  ndt_.ForgetMatches();
  State state = predicted_.mean;
  state.twist += deskewed_for_ = change.tail<6>();
  if (BendsCells(scan_, sweep_.sweep_s * state.twist)) {
    DownsampledScan copy = scan_;
    ApplyDeskew(state, sweep_, copy);
    cells_ = std::move(copy.cells);
    return;
  }
  const Deskew deskew(state, sweep_);
  cells_ = scan_.cells;
  cells_.ForEachCell([&](Cell& cell) { cell.shape.mean = deskew(cell.shape.mean, cell.phase); });
}

Correction ScanUpdate::CorrectionFor(const Vector12d& change) const {
  return Correction(measured_sweep_s_ * (change.tail<6>() - deskewed_for_));
}

Vector12d ScanUpdate::ChangeTo(const Pose& pose) const {
  const Vector6d motion = Log(prior_.mean.inverse() * pose);
  Vector12d change;
  change << motion, predicted_.covariance.block<6, 6>(6, 0) * (prior_.information * motion);
  return change;
}

double ScanUpdate::DescendCoarsely(SeNdt& ndt, int level, Pose& pose) const {
  ndt.SetCorrection(CorrectionFor(ChangeTo(pose)));
  const Fit fit = Descend(
      ndt, level, prior_, pose, [&](const Pose& at) { return ndt.Linearize(at); },
      [&](Pose& at) {
        ndt.SetCorrection(CorrectionFor(ChangeTo(at)));
        return 0.0;
      });
  const Vector6d motion = ChangeTo(pose).head<6>();
  return LogLikelihood(fit.Score()) - Surprise(motion.dot(prior_.information * motion));
}

Matrix12d ScanUpdate::Slack(const Hypothesis& hypothesis) const {
  Matrix6d of_pose = Matrix6d::Zero();
  for (const Observability::WeakMotion& weak : hypothesis.weak) {
    of_pose += weak.variance * weak.direction * weak.direction.transpose();
  }
  if (sweep_.imu != nullptr && hypothesis.weak.size() > 1)
    of_pose += Variances(kAdriftM, kAdriftRad);
  Matrix12d slack = Matrix12d::Zero();
  slack.topLeftCorner<6, 6>() = of_pose;
  if (measured_sweep_s_ == 0) return slack;
  // Phases have a variance of 1/12.
  const double caution = sweep_.imu == nullptr ? kUnaidedCaution : 1;
  slack.bottomRightCorner<6, 6>() =
      (12 * of_pose + caution * Variances(kFalseSweepM, kFalseSweepRad)) /
      (measured_sweep_s_ * measured_sweep_s_);
  return slack;
}

void ScanUpdate::DescendFinely(Hypothesis& hypothesis) {
  const Matrix12d slack = Slack(hypothesis);
  const double s = measured_sweep_s_;
  const auto linearize = [&](const Pose& pose) {
    SeNdt::Linearization cost = ndt_.Linearize(pose);
    if (hypothesis.weak.empty()) return cost;
    const Matrix6d loosening = Loosening(cost.information, slack.topLeftCorner<6, 6>());
    return SeNdt::Linearization{loosening * cost.information, loosening * cost.gradient, cost.fit};
  };
  Vector12d& change = hypothesis.change;
  Matrix12d& information = hypothesis.information;
  Vector12d gradient;
  const auto step_with_twist = [&](Pose& pose) {
    const SeNdt::Linearization still = ndt_.Linearize(pose);
    const auto swept = [&](int power) {
      return s == 0 ? SeNdt::Linearization() : ndt_.Linearize(pose, power);
    };
    const SeNdt::Linearization mixed = swept(1);
    information << still.information, s * mixed.information, s * mixed.information,
        s * s * swept(2).information;
    gradient << still.gradient, s * mixed.gradient;
    if (!slack.isZero(0)) {
      const Matrix12d loosening = Loosening(information, slack);
      information = loosening * information;
      gradient = loosening * gradient;
    }
    hypothesis.claimed = still.information;
    hypothesis.fit = still.fit;
    change.head<6>() = Log(prior_.mean.inverse() * pose);
    const Vector12d step = -MatrixXd(information + prior_information_)
                                .partialPivLu()
                                .solve(MatrixXd(gradient + prior_information_ * change));
    change += step;
    gradient += information * step;
    pose = prior_.mean * Exp(change.head<6>());
    Correct(change);
    return Reach(s * step.tail<6>()) / 4;
  };
  Correct(change);
  Descend(ndt_, 0, prior_, hypothesis.odom_from_scan, linearize, step_with_twist);

  const Matrix6d on_pose = information.topLeftCorner<6, 6>();
  const Vector6d motion = change.head<6>();
  const Vector6d rest = -Solve(on_pose + 1e-3 * Matrix6d::Identity(), gradient.head<6>());
  hypothesis.innovation = motion + rest;
  hypothesis.chi2 = motion.dot(prior_.information * motion) - rest.dot(gradient.head<6>());
  const MatrixXd narrowing = Matrix6d::Identity() + predicted_.PoseCovariance() * on_pose;
  hypothesis.log_prior = -Surprise(hypothesis.chi2) - std::log(narrowing.determinant()) / 2;
}

// The beams' pattern repeats where the sensor was last. So unless the prediction holds it there, a
// sensor that seems to stand still needs as much proof as one that was adrift.
double ScanUpdate::LeastShare(const Hypothesis& hypothesis) const {
  const bool is_still =
      history_.odom_from_last &&
      (hypothesis.odom_from_scan.translation() - history_.odom_from_last->translation()).norm() <
          kStillM;
  if (history_.is_map_young && !is_still) return kYoungMapShare;
  const bool may_be_stuck =
      is_still && predicted_.covariance.topLeftCorner<3, 3>().trace() > kStillM * kStillM;
  const bool is_kept = history_.was_constrained && !may_be_stuck;
  return is_kept || hypothesis.fit.structure > kConvincingFit ? Observability::kWellConstrained
                                                              : kConvincingShare;
}

Hypothesis ScanUpdate::Conclude(const Pose& pose) {
  Hypothesis hypothesis{.odom_from_scan = pose, .change = ChangeTo(pose), .weak = {}, .fit = {}};
  DescendFinely(hypothesis);
  if (BendsCells(scan_, measured_sweep_s_ * (hypothesis.change.tail<6>() - deskewed_for_))) {
    DeskewAs(hypothesis.change);
    DescendFinely(hypothesis);
  }
  // Once free to slide, the pose may come to where less proof is needed.
  for (double asked = INFINITY; LeastShare(hypothesis) < asked;) {
    asked = LeastShare(hypothesis);
    const bool was_loosened = !hypothesis.weak.empty();
    hypothesis.weak =
        ndt_.Observe(hypothesis.odom_from_scan).WeakMotions(hypothesis.claimed, asked);
    if (was_loosened || !hypothesis.weak.empty()) DescendFinely(hypothesis);
  }
  const SeNdt::Linearization plain = ndt_.LinearizePlainly(hypothesis.odom_from_scan);
  hypothesis.plain_fit = plain.fit.all;
  hypothesis.plain_covariance = CovarianceOf(plain.information);
  return hypothesis;
}

Hypothesis ScanUpdate::Follow(int level) {
  Pose pose = prior_.mean;
  for (; level > 0; --level) DescendCoarsely(ndt_, level, pose);
  return Conclude(pose);
}

Observability::WeakMotion ScanUpdate::WeakestAt(const Pose& pose) {
  Correct(ChangeTo(pose));
  ndt_.Associate(0, pose);
  return ndt_.Observe(pose).WeakMotions(Matrix6d::Zero(), INFINITY).front();
}

std::optional<Hypothesis> ScanUpdate::Slide(const Hypothesis& from) {
  constexpr double kStepM = 0.3;  // A surface fits within about this.
  constexpr int kMostSteps = 10;
  constexpr double kClearlyMore = 1.5;
  constexpr double kShareOfScore = 0.9;  // The pattern adds no more than the rest.
  // The pattern repeats only within a cell of where it was.
  const std::optional<Pose>& last = history_.odom_from_last;
  const double cell_m = ndt_.target().grids[0].cell_m();
  if (!last || Reach(Log(last->inverse() * from.odom_from_scan)) > cell_m) return std::nullopt;
  const Observability::WeakMotion own = WeakestAt(from.odom_from_scan);
  if (own.share > kConvincingShare) return std::nullopt;
  const double least_share = kClearlyMore * std::max(own.share, Observability::kNormalVariance);
  const double least_score = kShareOfScore * from.fit.Score();
  double most = least_share;
  std::optional<Pose> best;
  for (int step = -kMostSteps; step <= kMostSteps; ++step) {
    const Pose pose = from.odom_from_scan * Exp(step * kStepM * own.direction);
    const Vector6d motion = Log(prior_.mean.inverse() * pose);
    if (std::abs(step) < 2 || motion.dot(prior_.information * motion) > kFilter.chi2_gate) continue;
    const double share = WeakestAt(pose).share;
    if (share <= most || ndt_.Linearize(pose).fit.Score() < least_score) continue;
    most = share;
    best = pose;
  }
  if (!best) return std::nullopt;
  Hypothesis slid = Conclude(*best);
  const bool holds = slid.weak.empty() && slid.fit.Score() > least_score &&
                     WeakestAt(slid.odom_from_scan).share > least_share;
  return holds ? std::optional(std::move(slid)) : std::nullopt;
}

std::vector<Hypothesis> ScanUpdate::Search(std::span<const Vector6d> seeds) {
  std::vector<ScoredPose> candidates;
  for (const Vector6d& seed : seeds) candidates.push_back({prior_.mean * Exp(seed)});
  for (int level = kGridLevels - 1; level > 0; --level) {
    tbb::parallel_for(tbb::blocked_range(candidates.begin(), candidates.end()),
                      [&](const auto& some) {
                        SeNdt ndt(cells_, ndt_.target(), SeNdt::Use::kFilter);
                        for (auto& [pose, score] : some) score = DescendCoarsely(ndt, level, pose);
                      });
    candidates = Finalists(candidates, (seeds.size() < 10 ? 2 : 4 + seeds.size() / 100) * level,
                           ndt_.target().grids[level].cell_m() / 4);
  }
  std::vector<Hypothesis> found;
  found.reserve(candidates.size());
  for (const ScoredPose& candidate : candidates)
    found.push_back(Conclude(candidate.target_from_source));
  return found;
}

}  // namespace cairn
