#include "odometry/other_odometry.h"

#include <utility>

#include "geometry/lie.h"
#include "odometry/settings.h"

namespace cairn {
namespace {

// A wheel's errors last for many steps, and unlike the lidar's they add up. So its variance is
// taken to be this many times what one step shows.
constexpr double kLastingSlip = 4;

}  // namespace

std::optional<OtherOdometry::Step> OtherOdometry::Advance(const std::optional<Pose>& pose) {
  const std::optional<Pose> last = std::exchange(last_, pose);
  if (!last || !pose) return std::nullopt;
  const Pose step = Normalized(last->inverse() * *pose);
  const double length_m = step.translation().norm();
  // A step counts as no shorter than 0.2 m, and a metre of it as a rotation of 0.1 rad.
  const Matrix6d variances =
      Variances(kFilter.odometry_error * (0.2 + length_m),
                kFilter.odometry_error * (0.02 + 0.1 * length_m + AngleOf(step)));
  return Step{step, scale_.factors().asDiagonal() * variances};
}

void OtherOdometry::Observe(const Step& step, const Pose& last_from_next) {
  const Vector6d squares = Log(step.last_from_next.inverse() * last_from_next).cwiseAbs2();
  scale_.Observe(kLastingSlip * squares.cwiseQuotient(step.covariance.diagonal()));
}

}  // namespace cairn
