#include "odometry/odometry.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>

#include "odometry/settings.h"
#include "sensors/rig.h"

namespace cairn {
namespace {

// Scans closer in time than this, or farther apart than a rig's longest step, have a faulty clock.
constexpr double kLeastPeriodS = 0.005;
constexpr double kCarriedM = 0.1;  // A free motion that other sensors know so well is tracked.
constexpr double kCarriedSpeedMps = 0.5;  // How far they may have misled a filter that is lost.
constexpr double kFalseInformationM = 0.5;
constexpr double kVisibleSkewM = 0.02;
// Of a plain registration's. A step's two ends share some of the map's errors.
constexpr double kStepVarianceShare = 0.7;

// Scales the errors of the pose down to what the map around it can be off by: it is built from
// these same poses.
void LimitToMap(Belief& belief, double most_m, double most_rad) {
  for (const auto& [first, most] : {std::pair{0, most_m}, {3, most_rad}}) {
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
    solver.computeDirect(belief.covariance.block<3, 3>(first, first));
    if (solver.eigenvalues()[2] <= most * most) continue;
    const Eigen::Vector3d shrink = most / solver.eigenvalues().array().max(most * most).sqrt();
    const Eigen::Matrix3d scale =
        solver.eigenvectors() * shrink.asDiagonal() * solver.eigenvectors().transpose();
    belief.covariance.middleRows<3>(first) =
        scale.lazyProduct(belief.covariance.middleRows<3>(first)).eval();
    belief.covariance.middleCols<3>(first) =
        belief.covariance.middleCols<3>(first).lazyProduct(scale).eval();
  }
}

// The motions that neither the scan nor another sensor has measured.
std::optional<std::bitset<6>> FreeAxesOf(const Verdict& verdict) {
  Vector6d axes = Vector6d::Zero();
  const Matrix6d predicted = verdict.motion->prediction.belief().PoseCovariance();
  for (const Observability::WeakMotion& weak : verdict.match.weak) {
    const Vector6d along = weak.direction / weak.direction.squaredNorm();
    if (!verdict.motion->is_measured || along.dot(predicted * along) > kCarriedM * kCarriedM)
      axes += weak.axes;
  }
  if (axes.isZero()) return std::nullopt;
  std::bitset<6> free;
  for (int axis = 0; axis < 6; ++axis) free[axis] = axes[axis] > 0.3;
  return free;
}

}  // namespace

Odometry Odometry::Rewound() const {
  Odometry next(calibration_);
  next.imu_ = imu_.Rewound(belief_.mean);
  next.first_twist_ = first_twist_;
  return next;
}

void Odometry::Note(const SelfCalibration::Change& change) {
  wants_rewind_ |= change.is_of_sweep;
  if (!old_elevation_rad_) old_elevation_rad_ = change.old_elevation_rad;
}

void Odometry::JudgeElevation(const ImuAgreement& with_it) {
  const std::optional<double> old_rad = std::exchange(old_elevation_rad_, {});
  if (!old_rad) return;
  if (with_it.IsClearlyWorseThan(imu_agreement_)) return calibration_.FixElevation(*old_rad);
  wants_rewind_ = true;
}

double Odometry::SecondsTo(const DownsampledScan& scan) {
  const std::optional<double> last_s = std::exchange(last_stamp_s_, scan.time_s);
  const double elapsed_s = scan.time_s - last_s.value_or(scan.time_s);
  return elapsed_s >= kLeastPeriodS && elapsed_s <= Rig::kLongestStepS ? elapsed_s
                                                                       : predictor_.period_s();
}

SweepModel Odometry::SweepOf(const DownsampledScan& scan, const InertialMotion* imu) const {
  return {time_s_, calibration_.SweepSeconds(scan), calibration_.elevation_rad(), imu};
}

void Odometry::Observe(const DownsampledScan& scan, const Outlook& outlook,
                       const Verdict& verdict) {
  const Pose pose = belief_.mean.pose;
  const Vector6d step = Log(outlook.odom_from_last.inverse() * pose);
  calibration_.Observe(scan, time_s_, pose, step / outlook.seconds);
  if (!was_constrained_) return;
  if (const auto innovation_m = predictor_.LearnSensors(outlook, verdict))
    imu_agreement_.Observe(Reach(step), *innovation_m);
  wants_rewind_ |= imu_.Observe({outlook.from_s, time_s_, outlook.odom_from_last, pose}, belief_);
}

void Odometry::Lose(const Outlook& outlook, const Verdict& verdict) {
  belief_ = outlook.likeliest().prediction.belief();
  was_carried_ = outlook.likeliest().is_measured;
  if (was_carried_) return;
  if (verdict.may_be_right) {
    const Vector6d offset = Log(verdict.match.odom_from_scan.inverse() * belief_.mean.pose);
    belief_.mean.pose = verdict.match.odom_from_scan;
    belief_.covariance.topLeftCorner<6, 6>() += offset * offset.transpose();
  }
  // A scan that fits nowhere in the search casts doubt on the motion itself: by a metre along the
  // ground, by a radian of heading, and by the rate of rotation, which may have skewed it.
  belief_.covariance.topLeftCorner<3, 3>() +=
      Eigen::Matrix3d::Identity() - 0.9 * up_ * up_.transpose();
  belief_.covariance.block<3, 3>(State::kRotation, State::kRotation) += up_ * up_.transpose();
  belief_.covariance.block<3, 3>(State::kAngularVelocity, State::kAngularVelocity) +=
      kFilter.angular_speed_radps * kFilter.angular_speed_radps * up_ * up_.transpose();
}

bool Odometry::Update(const Outlook& outlook, const Verdict& verdict, ScanResult& result) {
  const Hypothesis& match = verdict.match;
  const Prediction& prediction = verdict.motion->prediction;
  // What a scan seems to say of a weak motion may be the beams' pattern, and is the same in the
  // next scan. So it moves the mean, but makes it little surer.
  Eigen::MatrixXd slack = Matrix12d::Zero();
  for (const Observability::WeakMotion& weak : match.weak) {
    const Vector6d error = kFalseInformationM * weak.direction;
    for (const int first : {State::kPosition, State::kVelocity})
      slack.block<6, 6>(first, first) += error * error.transpose();
  }
  belief_ =
      prediction.Updated(match.change, Loosening(match.information, slack) * match.information);
  belief_.covariance.topLeftCorner<6, 6>() += verdict.rivals;
  if (verdict.is_uncertain || verdict.is_sudden) {
    // If the pose is wrong, so is the twist that it has led to.
    const Vector6d error =
        Log(outlook.motions.front().prediction.belief().mean.pose.inverse() * belief_.mean.pose) /
        outlook.seconds;
    belief_.covariance.block<6, 6>(State::kVelocity, State::kVelocity) += error * error.transpose();
  }

  lidar_covariance_ = match.plain_covariance;
  result.covariance = kStepVarianceShare * lidar_covariance_ + verdict.rivals;
  // Along a weak motion, the step is only as well known as it was predicted.
  if (!match.weak.empty()) {
    result.covariance += InverseOf(InverseOf(prediction.step_covariance()) +
                                   match.information.topLeftCorner<6, 6>());
  }
  const std::optional<std::bitset<6>> free_axes = FreeAxesOf(verdict);
  result.free_axes = free_axes.value_or(0);
  was_proven_ = !free_axes && !usual_fit_.is_young();
  // A step is known only if both of its ends are. A young map is as unsure as its few poses.
  const bool is_unsure = free_axes || (verdict.is_uncertain && usual_fit_.is_young());
  const bool was_adrift = std::exchange(is_adrift_, is_unsure || (is_adrift_ && !was_proven_));
  if (free_axes || was_adrift || verdict.is_uncertain || verdict.is_sudden)
    result.state = TrackingState::kDegenerate;
  return free_axes.has_value();
}

void Odometry::Register(DownsampledScan& scan, const GridLevels& map, const Outlook& outlook,
                        ScanResult& result) {
  const Findings found =
      Search(scan, map, outlook.motions, SweepOf(scan, nullptr),
             {first_twist_.has_value(), was_proven_, usual_fit_.is_young(), outlook.odom_from_last},
             usual_fit_);
  const Verdict verdict = Judge(found, outlook.motions.front(), usual_fit_, odom_from_fitted_);
  result.fit = verdict.match.plain_fit;
  const bool is_lost = verdict.is_lost || outlook.Outvotes(verdict.match);
  // A wide search from a pose that was itself unsure finds a fit by chance too easily. The next
  // scan confirms it.
  if (std::exchange(was_unsure_, is_lost || verdict.is_uncertain || verdict.is_sudden) &&
      found.is_wide)
    result.state = TrackingState::kDegenerate;
  if (is_lost) {
    Lose(outlook, verdict);
    result.state = TrackingState::kLost;
    result.covariance = belief_.PoseCovariance();
    was_constrained_ = false;
    return ApplyDeskew(belief_.mean, SweepOf(scan, outlook.likeliest().imu), scan);
  }
  const bool is_free = Update(outlook, verdict, result);
  const State state = belief_.mean;
  odom_from_fitted_ = state.pose;
  const SweepModel sweep = SweepOf(scan, verdict.motion->imu);
  if (!first_twist_) {
    first_twist_ = Log(outlook.odom_from_last.inverse() * state.pose) / outlook.seconds;
    wants_rewind_ |= Reach(sweep.sweep_s * *first_twist_) > kVisibleSkewM;
    predictor_.SetPeriod(outlook.seconds);
  }
  usual_fit_.Observe(verdict.match.fit);
  predictor_.LearnTrust(outlook, state.pose);
  if (!verdict.is_uncertain) predictor_.LearnMotion(outlook, verdict.match);
  // A sudden step counts too: it is what an IMU with the wrong axes makes of every step.
  const bool is_constrained = !is_free && !verdict.is_uncertain;
  if (scan.sweep_s > 0) ApplyDeskew(state, sweep, scan);
  if (is_constrained) Observe(scan, outlook, verdict);
  if (scan.sweep_s == 0) ApplyDeskew(state, sweep, scan);
  was_constrained_ = is_constrained;
  LimitToMap(belief_, map.grids[0].cell_m() / 4, 2 * kDegree);
}

void Odometry::StartPiece(const DownsampledScan& scan, float cell_m, ScanResult& result) {
  // A first scan has only itself to fit.
  const GridLevels own = GridsOf(scan.points, cell_m);
  SeNdt ndt(scan.cells, own);
  const Registration match = Refine(ndt, Pose::Identity());
  result.fit = match.fit;
  result.covariance = lidar_covariance_ = match.covariance;
  belief_.Reset(State::kPosition, Vector6d::Constant(1e-4));
  if (was_carried_ ? !predictor_.trusts_imu() && imu_.Doubt()
                   : result.state == TrackingState::kLost && imu_.Acquit()) {
    wants_rewind_ = true;
    first_twist_.reset();
  }
  if (was_carried_) {
    belief_.covariance.diagonal().segment<3>(State::kVelocity).array() +=
        kCarriedSpeedMps * kCarriedSpeedMps;
  } else {
    belief_.Reset(State::kVelocity, UnknownTwist(up_));
  }
  was_proven_ = is_adrift_ = false;
  odom_from_fitted_ = belief_.mean.pose;
  usual_fit_ = {};
}

void Odometry::Begin(DownsampledScan& scan, const GridLevels& map, ScanResult& result) {
  has_started_ = was_constrained_ = true;
  State& state = belief_.mean;
  state.twist = first_twist_.value_or(Vector6d::Zero());
  const std::optional<InertialMotion> imu =
      imu_.Motion(time_s_ - kLeastPeriodS, time_s_ + kLeastPeriodS);
  if (imu) state.twist.tail<3>() = imu->Integrate(state, time_s_, time_s_).last_angular_velocity;
  predictor_.Start(scan.prior);
  ApplyDeskew(state, SweepOf(scan, imu ? &*imu : nullptr), scan);
  StartPiece(scan, map.grids[0].cell_m(), result);
}

ScanResult Odometry::Track(DownsampledScan& scan, const GridLevels& map) {
  calibration_.SetPhases(scan);
  if (scan.base_from_lidar) {
    up_ = scan.base_from_lidar->linear().row(2);
    if (!has_started_) belief_.mean.pose = *scan.base_from_lidar;
  }
  Outlook outlook;
  outlook.from_s = time_s_;
  outlook.seconds = SecondsTo(scan);
  outlook.odom_from_last = belief_.mean.pose;
  imu_.ForgetBefore(time_s_);
  time_s_ += outlook.seconds;
  imu_.Receive(scan, time_s_, belief_);
  if (has_started_) {
    outlook.imu = imu_.Motion(outlook.from_s, time_s_);
    predictor_.Predict(belief_, up_, scan.prior, outlook);
  }

  ScanResult result{.time_s = scan.time_s, .sweep_s = scan.sweep_s};
  if (scan.points.size() < kLeastUsableVoxels) {
    result.state = TrackingState::kSkipped;
    was_constrained_ = false;
    if (has_started_) belief_ = outlook.likeliest().prediction.belief();
    if (has_started_) result.covariance = belief_.PoseCovariance();
  } else if (has_started_) {
    Register(scan, map, outlook, result);
  } else {
    Begin(scan, map, result);
  }
  result.odom_from_scan = belief_.mean.pose;
  const Pose step = outlook.odom_from_last.inverse() * result.odom_from_scan;
  result.velocity = Log(step) / outlook.seconds;
  result.travel_m = travel_m_ += step.translation().norm();
  return result;
}

}  // namespace cairn
