// The filter's parts: Jacobians against numeric ones, and the seeds of its search.

#include "odometry/imu_agreement.h"
#include "odometry/inertial_motion.h"
#include "odometry/seeds.h"
#include "sim/imu.h"
#include "tests/support.h"

namespace cairn {
namespace {

Pose Tumbling(double t) {
  return FromAngles({3 * t, std::sin(4 * t), 0.2 * std::sin(7 * t)},
                    {0.3 * std::sin(5 * t), 0.2 * std::sin(3 * t), 2 * t});
}

State AnyState(Random& random) {
  State state;
  state.gravity = {0, 0, -9.81};
  state.lidar_from_imu = At(0.4, -0.3, 0.2, 70);
  State::Vector error = State::Vector::NullaryExpr([&] { return random.Around(1); });
  error.segment<10>(State::kGyroscopeBias) *= 0.02;
  return state.Plus(error);
}

ImuStream StreamOf(const SimulatedImu& imu) {
  ImuStream stream;
  for (const ImuMessage& reading : imu.Read(Tumbling, -1, 2))
    stream.Add(reading.time_s, reading.angular_velocity, reading.acceleration);
  return stream;
}

template <class Advance>
void ExpectNumericJacobian(const State& state, const Advance& advance, double tolerance) {
  constexpr double kStep = 1e-5;
  const Transition transition = advance(state);
  for (int i = 0; i < State::kSize; ++i) {
    const auto moved = [&](double step) {
      return advance(state.Plus(step * State::Vector::Unit(i))).next.Minus(transition.next);
    };
    const Vector12d numeric =
        (moved(kStep) - moved(-kStep)).template head<State::kMoving>() / (2 * kStep);
    EXPECT_LT((numeric - transition.jacobian.col(i)).norm(), tolerance * (0.1 + numeric.norm()))
        << i;
  }
}

TEST(Jacobians, OfSmoothMotionAreTheNumericOnes) {
  Random random(1);
  SmoothMotion motion = SmoothMotion::Agile(Eigen::Vector3d::UnitZ());
  motion.usual.x() = 1;
  for (const double seconds : {0.1, 0.7, 3.0}) {
    ExpectNumericJacobian(
        AnyState(random), [&](const State& state) { return motion.Advance(state, seconds); }, 1e-5);
  }
}

TEST(Jacobians, OfInertialMotionAreTheNumericOnes) {
  Random random(2);
  const ImuStream stream = StreamOf({});
  const InertialMotion imu(stream, {1, 1});
  const SmoothMotion unfelt = SmoothMotion::Agile(Eigen::Vector3d::UnitZ());
  for (const double seconds : {0.1, 0.4, 1.0}) {
    // The last rate's slope by the delay is the mean over a sweep, and so differs the most.
    ExpectNumericJacobian(
        AnyState(random),
        [&](const State& state) {
          return imu.Advance(state, 0.2, 0.2 + seconds, Vector6d::Ones(), unfelt);
        },
        0.02);
  }
}

TEST(InertialMotion, FollowsTheTrueMotionOfALidarOnALeverBothWays) {
  const SimulatedImu simulated{.lidar_from_imu = At(0.8, -0.3, 0.5, 120), .delay_s = 0.04};
  const ImuStream stream = StreamOf(simulated);
  State state;
  state.pose = Tumbling(0.5);
  state.twist = Log(Tumbling(0.5 - 1e-5).inverse() * Tumbling(0.5 + 1e-5)) / 2e-5;
  state.lidar_from_imu = simulated.lidar_from_imu;
  state.imu_delay_s = simulated.delay_s;
  state.gravity = {0, 0, -9.81};
  for (const double time_s : {-0.3, 1.4}) {
    EXPECT_TRUE(IsNear(InertialMotion(stream, {1, 1}).Coast(state, 0.5, time_s).pose,
                       Tumbling(time_s), 0.003, 0.02));
  }
}

TEST(Seeds, ReachEveryLikelyPoseOrSayThatTheyCannot) {
  Random random(3);
  const Vector6d sigmas(4, 1, 0.1, 0.01, 0.01, 0.2);
  const Matrix6d covariance = sigmas.cwiseAbs2().asDiagonal();
  const Seeds seeds(covariance, 4, 1000);
  ASSERT_TRUE(seeds.is_complete);
  for (int trial = 0; trial < 300; ++trial) {
    const Vector6d truth =
        3 *
        sigmas.cwiseProduct(Vector6d::NullaryExpr([&] { return random.Normal(1); }).normalized());
    EXPECT_TRUE(std::ranges::any_of(seeds.motions, [&](const Vector6d& seed) {
      return (truth - seed).head<3>().cwiseAbs().maxCoeff() <= 1.4 &&
             std::abs(truth[5] - seed[5]) <= 10 * kDegree;
    }));
  }
  EXPECT_FALSE(Seeds(covariance, 4, 10).is_complete);
  EXPECT_EQ(Seeds(covariance / 100, 4, 10).motions.size(), 1);
}

TEST(ImuAgreement, ATrialLastsUntilItIsClear) {
  // Its steps, and whether it fails.
  const auto trial = [](double reach_m, double miss_m, int first_steps = 400) {
    ImuAgreement first;
    for (int step = 0; step < first_steps; ++step) first.Observe(reach_m, 0.01);
    ImuAgreement second;
    int steps = 0;
    for (; !second.IsToldFrom(first); ++steps) second.Observe(reach_m, miss_m);
    return std::pair(steps, second.IsClearlyWorseThan(first));
  };
  EXPECT_EQ(trial(2, 0.012), std::pair(75, true));
  EXPECT_EQ(trial(2, 0.009), std::pair(75, false));
  EXPECT_EQ(trial(2, 0.0105), std::pair(400, false));
  EXPECT_EQ(trial(0.03, 0.012), std::pair(400, true));
  EXPECT_EQ(trial(2, 0.012, 0), std::pair(0, false));
}

}  // namespace
}  // namespace cairn
