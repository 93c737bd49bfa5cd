#include "odometry/predictor.h"

#include <utility>

namespace cairn {
namespace {

constexpr double kUnusual = -3;  // The logarithm of how often a likelier account fails.
// An IMU's errors last for many steps, so its noise is taken to be this many times what one shows.
constexpr double kLastingErrors = 1 / 0.15;

// What has set the sensor rotating can stop it as quickly, at any time within the step.
Transition RotationEnding(const SmoothMotion& agile, State state, double seconds) {
  const Eigen::Vector3d half = state.twist.tail<3>() / 2;
  state.twist.tail<3>().setZero();
  Transition ending = agile.Advance(state, seconds);
  Vector12d error = Vector12d::Zero();
  error.segment<3>(State::kRotation) = half * seconds;
  error.tail<3>() = half;
  ending.noise.topLeftCorner<12, 12>() += error * error.transpose();
  return ending;
}

}  // namespace

bool Outlook::Outvotes(const Hypothesis& match) const {
  if (!inertial || !other || inertial->belief().mean.gravity.isZero()) return false;
  const auto& [step, covariance] = *other;
  const Pose seen = odom_from_last.inverse() * match.odom_from_scan;
  const Matrix6d noise = CovarianceOf(match.information.topLeftCorner<6, 6>());
  const double against_imu = inertial->Chi2OfStep(seen, noise);
  return Mahalanobis2(Log(step.inverse() * seen), covariance + noise) > kFilter.chi2_gate &&
         against_imu > kFilter.chi2_gate && inertial->Chi2OfStep(step, covariance) < against_imu;
}

void Predictor::Predict(const Belief& last, const Eigen::Vector3d& up,
                        const std::optional<Pose>& prior, Outlook& outlook) {
  const State& state = last.mean;
  const double seconds = outlook.seconds;
  const SmoothMotion smooth = learner_.Model(SmoothMotion::Agile(up));
  const SmoothMotion agile = smooth.Widened(SmoothMotion::Agile(up));
  const Transition manoeuvre = agile.Advance(state, seconds);
  outlook.smooth = smooth.Advance(state, seconds);
  std::vector<MotionHypothesis>& motions = outlook.motions;
  if (outlook.imu) {
    Transition felt = outlook.imu->Advance(state, outlook.from_s, outlook.from_s + seconds,
                                           imu_noise_.factors(), agile);
    motions.push_back({outlook.inertial.emplace(last, felt), &*outlook.imu, !state.gravity.isZero(),
                       0, imu_trust_});
    // A knock that the readings miss.
    felt.noise += manoeuvre.noise / 4;
    motions.push_back({{last, felt}, &*outlook.imu, false, kUnusual - imu_trust_});
  }
  const double unfelt = outlook.imu ? 2 * kUnusual - imu_trust_ : 0;
  motions.push_back({{last, outlook.smooth}, nullptr, false, unfelt});
  // Scans may be kept by distance. Then the step repeats, however long it takes.
  if (last_step_s_ > 0 && std::abs(std::log(seconds / last_step_s_)) > 0.2) {
    Transition again = agile.Advance(state, std::min(seconds, period_s_));
    Vector6d step = last_step_;
    step.tail<3>() = step.tail<3>().dot(up) * up;
    again.next.pose = state.pose * Exp(step);
    again.next.twist = step / seconds;
    again.jacobian.middleCols<6>(State::kVelocity).setZero();
    again.noise.diagonal().segment<3>(State::kVelocity).array() +=
        step.head<3>().squaredNorm() / (period_s_ * period_s_);
    motions.push_back({{last, again}, nullptr, false, unfelt + kUnusual});
  }
  motions.push_back({{last, manoeuvre}, nullptr, false, unfelt + kUnusual});
  motions.push_back(
      {{last, RotationEnding(agile, state, seconds)}, nullptr, false, unfelt + 2 * kUnusual});
  outlook.other = other_.Advance(prior);
  if (outlook.other) AddOtherOdometry(last, agile, outlook);
  period_s_ = std::lerp(period_s_, std::min(seconds, 2 * period_s_), 0.2);
}

void Predictor::AddOtherOdometry(const Belief& last, const SmoothMotion& agile, Outlook& outlook) {
  const Pose& step = outlook.other->last_from_next;
  const Matrix6d& covariance = outlook.other->covariance;
  std::vector<MotionHypothesis>& motions = outlook.motions;
  const auto agrees = std::ranges::find_if(motions, [&](const MotionHypothesis& motion) {
    return motion.prediction.Chi2OfStep(step, covariance) < kFilter.chi2_gate;
  });
  const bool had_jumped = std::exchange(has_other_jumped_, agrees == motions.end());
  if (!has_other_jumped_) {
    motions.insert(motions.begin(),
                   {agrees->prediction.GivenStep(step, covariance), agrees->imu, true, -kUnusual});
    return;
  }
  // No account allows this step. Once, that is a jump of the odometry. Twice, it is the motion.
  State steered = last.mean;
  steered.twist = Log(step) / outlook.seconds;
  Transition told = agile.Advance(steered, outlook.seconds);
  told.next.pose = Normalized(last.mean.pose * step);
  told.noise *= 100;
  motions.insert(had_jumped ? motions.begin() : motions.end(),
                 {Prediction(last, told).GivenStep(step, covariance), nullptr, true, kUnusual});
}

// By the ratio of the densities of two errors of rotation, each taken as its model's scale. Only a
// rotation that smooth motion misses can earn any: wrong axes are right about standing still too.
void Predictor::LearnTrust(const Outlook& outlook, const Pose& odom_from_scan) {
  if (!outlook.inertial) return;
  const auto error = [&](const Pose& predicted) {
    return AngleOf(odom_from_scan.inverse() * predicted) + kDegree;
  };
  const double ratio = std::min(error(outlook.smooth.next.pose), error(outlook.odom_from_last)) /
                       error(outlook.inertial->belief().mean.pose);
  imu_trust_ = std::clamp(imu_trust_ + 3 * std::log(ratio), 0.0, kFilter.most_imu_trust);
}

void Predictor::LearnMotion(const Outlook& outlook, const Hypothesis& match) {
  if (outlook.seconds >= 2 * period_s_) return;
  Vector6d unseen = Vector6d::Zero();
  for (const Observability::WeakMotion& weak : match.weak) unseen += weak.axes;
  learner_.Observe(outlook.smooth, outlook.odom_from_last, match.odom_from_scan, unseen);
}

std::optional<double> Predictor::LearnSensors(const Outlook& outlook, const Verdict& verdict) {
  const Hypothesis& match = verdict.match;
  const Pose step = outlook.odom_from_last.inverse() * match.odom_from_scan;
  last_step_ = Log(step);
  last_step_s_ = outlook.seconds;
  if (outlook.other) other_.Observe(*outlook.other, step);
  if (!outlook.inertial || !match.weak.empty()) return std::nullopt;
  const Belief& predicted = outlook.inertial->belief();
  const Pose seen = verdict.motion->prediction.belief().mean.pose * Exp(match.innovation);
  const Vector6d error = Log(predicted.mean.pose.inverse() * seen);
  const Vector6d ratios = error.cwiseAbs2().cwiseQuotient(
      (predicted.PoseCovariance() / kLastingErrors + CovarianceOf(match.claimed)).diagonal());
  // The IMU's axes are not the lidar's, so each of its two sensors has one factor.
  Vector6d pooled;
  pooled << Eigen::Vector3d::Constant(ratios.head<3>().mean()),
      Eigen::Vector3d::Constant(ratios.tail<3>().mean());
  imu_noise_.Observe(pooled);
  return error.head<3>().norm();
}

}  // namespace cairn
