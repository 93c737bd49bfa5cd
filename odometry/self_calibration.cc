#include "odometry/self_calibration.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/lie.h"
#include "ndt/alignment.h"

namespace cairn {
namespace {

constexpr double kBaselineM = 8;
constexpr float kCellM = 2;                    // A single scan needs larger cells than the map.
constexpr size_t kEagerComparisons = 30;       // After these, the estimate only needs keeping up.
constexpr size_t kMostEagerComparisons = 120;  // If it is still in doubt.
constexpr double kSettledRad = 0.04 * kDegree;
constexpr size_t kKeptComparisons = 500;
constexpr int kRestScans = 20;
constexpr size_t kFirstCommit = 4;
constexpr size_t kLastCommit = 36;
// Errors that blur a map.
constexpr double kHarmfulSweepS = 0.008;
constexpr double kHarmfulElevationRad = 0.03 * kDegree;

constexpr double kUsualSweepS = 0.1;
constexpr double kLeastSweepS = 0.035;  // Lidars turn in 0.05 to 0.2 s.
constexpr double kMostSweepS = 0.22;
constexpr double kMostElevationRad = 0.5 * kDegree;
constexpr double kSignificance = 2.5;  // In standard deviations.
constexpr double kStillSignificant = 1.5;
// Registration's covariances are cautious: estimates scatter less than they say, by this variance.
constexpr double kCaution = 3;
// This much of one comparison's deviation is common to all, and doesn't average out.
constexpr double kSharedError = 0.15;
// The twists are only means since the scan before. So however much a comparison shows, as one in a
// corner does, it tells a sweep's time no better than this.
constexpr double kTwistErrorS = 0.012;
// What is believed before any evidence, as deviations about zero.
const Eigen::Vector3d kPriorSigmas(0.03, 0.03, 0.2 * kDegree);
// The other start of the sweep must explain this many times as much, and more than chance would.
constexpr double kClearlyMore = 1.3;
constexpr double kChance = 9;

// A beam draws a line on whatever it hits. The line moves with the sensor, so matching lines would
// pass for a fault. Only upright poles and flat patches count. A bent line is flat too, but its
// plane passes through the sensor.
bool IsSurface(const Eigen::Vector3f& mean, const Symmetric3f& covariance) {
  constexpr float kRatio = 50;
  constexpr float kLeastPlaneDistanceM = 0.7F;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  const Eigen::Vector3f spread = solver.computeDirect(Unpack(covariance)).eigenvalues();
  const Eigen::Matrix3f axes = solver.eigenvectors();
  if (spread[1] > kRatio * spread[0]) return std::abs(axes.col(0).dot(mean)) > kLeastPlaneDistanceM;
  return spread[2] > kRatio * spread[1] && std::abs(axes(2, 2)) > 0.95F;
}

}  // namespace

SelfCalibration::SelfCalibration(const SensorOptions& options)
    : options_(options), next_commit_(kFirstCommit) {
  if (options.deskew == DeskewMode::kClockwise) values_[kSweep] = kUsualSweepS;
  if (options.deskew == DeskewMode::kCounterclockwise) values_[kSweep] = -kUsualSweepS;
  values_[kElevation] = options.elevation_correction_deg.value_or(0) * kDegree;
  if (!options.elevation_correction_deg) elevation_sigma_rad_ = kPriorSigmas[kElevation];
  applied_ = values_;
}

double SelfCalibration::SweepSeconds(const DownsampledScan& scan) const {
  if (options_.deskew == DeskewMode::kOff) return 0;
  return scan.sweep_s > 0 ? scan.sweep_s : azimuth_sweep_s();
}

void SelfCalibration::SetPhases(DownsampledScan& scan) {
  if (scan.sweep_s > 0 || scan.points.empty()) return;
  if (applied_sweep_ == kOppositeSweep) scan.StartOpposite();
  last_middle_ = scan.middle;
}

bool SelfCalibration::is_settled() const { return IsFixed() || next_commit_ > kLastCommit; }

void SelfCalibration::FixElevation(double elevation_rad) {
  options_.elevation_correction_deg = elevation_rad / kDegree;
  applied_[kElevation] = values_[kElevation] = elevation_rad;
  elevation_sigma_rad_ = 0;
}

bool SelfCalibration::IsSweepOff() const {
  return (values_ - applied_).head<2>().cwiseAbs().maxCoeff() >= kHarmfulSweepS;
}

SelfCalibration::Change SelfCalibration::Conclude() {
  // A smaller error still bends a long route, and is worth mending once it is known to be one.
  const double least_rad =
      std::clamp(elevation_error_rad_, kHarmfulElevationRad / 3, kHarmfulElevationRad);
  Change change{IsSweepOff(), {}};
  if (std::abs(values_[kElevation] - elevation_rad()) >= least_rad)
    change.old_elevation_rad = elevation_rad();
  if (!change.is_of_sweep && !change.old_elevation_rad) return {};
  applied_ = values_;
  applied_sweep_ = sweep_;
  return change;
}

SelfCalibration::Change SelfCalibration::Commit() {
  if (later_) Advance(*std::exchange(later_, {}));
  if (is_settled()) {
    applied_ = values_;
    applied_sweep_ = sweep_;
    return {};
  }
  if (comparisons_.size() < next_commit_) return {};
  next_commit_ *= 3;
  return Conclude();
}

void SelfCalibration::Observe(const DownsampledScan& scan, double time_s,
                              const Pose& odom_from_scan, const Vector6d& velocity) {
  if (IsFixed()) return;
  if (time_s <= seen_s_) return earlier_.reset();
  seen_s_ = time_s;
  if (scans_to_rest_-- > 0) return;
  scans_to_rest_ = 0;
  if (earlier_ &&
      (odom_from_scan.translation() - earlier_->odom_from_scan.translation()).norm() < kBaselineM) {
    return;
  }
  later_ = {scan, odom_from_scan, velocity, elevation_rad()};
}

void SelfCalibration::Advance(Keyframe later) {
  if (later.scan.sweep_s == 0 && sweep_ != applied_sweep_) later.scan.StartOpposite();
  if (earlier_) {
    Compare(*earlier_, later);
    const Unknown sweep = sweep_;
    Decide();
    if (sweep != sweep_) return earlier_.reset();  // This scan's phases no longer hold.
    const bool is_known =
        elevation_sigma_rad_ < kSettledRad || comparisons_.size() > kMostEagerComparisons;
    if (comparisons_.size() > kEagerComparisons && is_known) {
      scans_to_rest_ = kRestScans;
      earlier_.reset();
      return;
    }
  }
  earlier_ = std::move(later);
}

Eigen::Matrix3f SelfCalibration::Sensitivity(const Eigen::Vector3f& point,
                                             const Keyframe& keyframe) const {
  Eigen::Matrix3f result = Eigen::Matrix3f::Zero();
  result.col(kElevation) = Upwards(point);
  if (keyframe.scan.sweep_s > 0 || options_.deskew != DeskewMode::kAuto) return result;
  const Eigen::Vector3f velocity = keyframe.velocity.head<3>().cast<float>() +
                                   keyframe.velocity.tail<3>().cast<float>().cross(point);
  const float phase = PhaseAround(point, keyframe.scan.middle);
  result.col(sweep_) = phase * velocity;
  result.col(kOppositeSweep - sweep_) = WrapPhase(phase + 0.5F) * velocity;
  return result;
}

void SelfCalibration::Compare(const Keyframe& earlier, const Keyframe& later) {
  const auto correction = [&](const Keyframe& keyframe) {
    return keyframe.scan.sweep_s > 0
               ? Correction(Vector6d::Zero(), values_[kElevation] - keyframe.elevation_rad)
               : Correction(values_[sweep_] * keyframe.velocity, values_[kElevation]);
  };
  DownsampledScan target = earlier.scan;
  target.Apply(correction(earlier));
  for (ScanPoint& point : target.points) point.label = kAnyClass;  // Whole surfaces are flatter.
  const GridLevels grids = GridsOf(target.points, kCellM);
  SeNdt ndt(later.scan.cells, grids);
  ndt.SetCorrection(correction(later));
  const Eigen::Isometry3f later_from_earlier =
      Refine(ndt, earlier.odom_from_scan.inverse() * later.odom_from_scan)
          .target_from_source.inverse()
          .cast<float>();

  // The pose's six unknowns, then the three.
  Eigen::Matrix<double, 9, 9> hessian = Eigen::Matrix<double, 9, 9>::Identity();
  Eigen::Vector<double, 9> gradient = Eigen::Vector<double, 9>::Zero();
  hessian.bottomRightCorner<3, 3>().setZero();
  const Eigen::Matrix3f rotation = later_from_earlier.linear();
  for (const Pair& pair : ndt.LastPairs()) {
    const Eigen::Vector3f& point = pair.source_mean;
    // At the seam, the start of a sweep cannot be told from its end.
    if (std::max(std::abs(PhaseAround(point, later.scan.middle)),
                 std::abs(PhaseAround(pair.target_mean, earlier.scan.middle))) > 0.48F) {
      continue;
    }
    if (!IsSurface(pair.target_mean, pair.target_covariance)) continue;
    const Eigen::Matrix3f information =
        (Unpack(pair.source_covariance) +
         rotation * Unpack(pair.target_covariance) * rotation.transpose())
            .inverse();
    const Eigen::Vector3f residual = point - later_from_earlier * pair.target_mean;
    const float score = 1 / (1 + residual.dot(information * residual) / kScoreWidth);
    Eigen::Matrix<float, 3, 9> jacobian;
    jacobian << Eigen::Matrix3f::Identity(), Eigen::Matrix3f::Identity().colwise().cross(point),
        Sensitivity(point, later) - rotation * Sensitivity(pair.target_mean, earlier);
    const Eigen::Matrix<float, 9, 3> weighted =
        pair.weight * score * score * jacobian.transpose() * information;
    hessian += weighted.lazyProduct(jacobian).cast<double>();
    gradient += (weighted * residual).cast<double>();
  }
  const Eigen::Matrix<double, 6, 3> follows =
      hessian.topLeftCorner<6, 6>().ldlt().solve(hessian.topRightCorner<6, 3>());
  const Eigen::Matrix3d information =
      hessian.bottomRightCorner<3, 3>() - hessian.bottomLeftCorner<3, 6>() * follows;
  const Eigen::Vector3d evidence =
      information * values_ - gradient.tail<3>() + follows.transpose() * gradient.head<6>();
  if (comparisons_.size() == kKeptComparisons) comparisons_.pop_front();
  const Eigen::Vector3d slack(kTwistErrorS * kTwistErrorS, kTwistErrorS * kTwistErrorS, 0);
  const Eigen::Matrix3d share =
      kCaution *
      (Eigen::Matrix3d::Identity() + kCaution * information * slack.asDiagonal()).inverse();
  comparisons_.push_back({share * information, share * evidence, values_});
}

SelfCalibration::Unknown SelfCalibration::LikelierSweep(const Comparison& all) const {
  const Eigen::Matrix3d information =
      all.information + Eigen::Matrix3d(kPriorSigmas.cwiseAbs2().cwiseInverse().asDiagonal());
  // By how much a sweep from there lowers the squared errors, whatever the elevation.
  const auto explained = [&](Unknown sweep) {
    const double follows = information(sweep, kElevation) / information(kElevation, kElevation);
    return std::pow(all.evidence[sweep] - follows * all.evidence[kElevation], 2) /
           (information(sweep, sweep) - follows * information(sweep, kElevation));
  };
  const Unknown other = sweep_ == kSweep ? kOppositeSweep : kSweep;
  return explained(other) > kClearlyMore * explained(sweep_) + kChance ? other : sweep_;
}

void SelfCalibration::Decide() {
  Comparison all;
  Eigen::Vector3d all_squares =
      Eigen::Vector3d::Zero();  // Of each comparison's estimate, weighted.
  double count = 0;
  for (const Comparison& comparison : comparisons_) {
    // A comparison sees only part of a large error, so it counts less once the values have moved
    // on.
    const double weight =
        1 / (1 + (comparison.assumed - values_).cwiseQuotient(kPriorSigmas).squaredNorm());
    all.information += weight * comparison.information;
    all.evidence += weight * comparison.evidence;
    all_squares.array() += weight * comparison.evidence.array().square() /
                           (comparison.information.diagonal().array() + 1e-9);
    count += weight;
  }
  const Unknown likelier = LikelierSweep(all);
  const std::array<int, 2> own = {likelier, kElevation};
  const Eigen::Matrix2d information = all.information(own, own);
  const Eigen::Vector2d evidence = all.evidence(own);
  const Eigen::Array2d squares = all_squares(own);
  const Eigen::Matrix2d prior = kPriorSigmas(own).cwiseAbs2().cwiseInverse().asDiagonal();
  const Eigen::Matrix2d covariance = (information + prior).inverse();
  Eigen::Array2d estimate = covariance * evidence;
  // An accurate sensor is left alone unless the evidence against it is clear. Comparisons that
  // disagree more than they should, as a shaken sensor's do, make it less so.
  const Eigen::Array2d weights = information.diagonal().array() + 1e-9;
  const Eigen::Array2d scatter = (squares - evidence.array().square() / weights) / count;
  const Eigen::Array2d shared = kSharedError * kSharedError * kCaution * count / weights;
  const Eigen::Array2d variance = covariance.diagonal().array() * scatter.max(1) + shared;
  // A fault that has been found needs less to stay.
  const Eigen::Array2d so_far = values_(own);  // Eigen 5 cannot select on the view itself.
  const Eigen::Array2d needed =
      (so_far == 0).select(kSignificance, Eigen::Array2d::Constant(kStillSignificant));
  const double likeliest_rad = estimate[1];
  // However many comparisons there are, the prior holds its own against the error that they share.
  const Eigen::Array2d believed = estimate.abs() / (1 + shared * prior.diagonal().array());
  estimate = (believed > needed * variance.sqrt()).select(estimate, 0);
  if (options_.deskew == DeskewMode::kAuto) {
    const bool is_skewed = std::abs(estimate[0]) >= kLeastSweepS;
    sweep_ = is_skewed ? likelier : kSweep;
    values_.head<2>().setZero();
    // Once there is skew, the prior is no longer about zero but about the usual sweep.
    estimate[0] += covariance(0, 0) * prior(0, 0) * std::copysign(kUsualSweepS, estimate[0]);
    if (is_skewed) values_[sweep_] = std::clamp(estimate[0], -kMostSweepS, kMostSweepS);
  }
  if (!options_.elevation_correction_deg) {
    values_[kElevation] = std::clamp(estimate[1], -kMostElevationRad, kMostElevationRad);
    const double left_out_rad = likeliest_rad - values_[kElevation];
    elevation_sigma_rad_ = std::hypot(left_out_rad, std::sqrt(covariance(1, 1)));
    elevation_error_rad_ = std::hypot(left_out_rad, std::sqrt(variance[1]));
  }
}

}  // namespace cairn
