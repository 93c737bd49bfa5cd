#include "sim/places.h"

#include <algorithm>
#include <cmath>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr int kSteps = 9;
constexpr float kTreadM = 0.29F;
constexpr float kFlightRiseM = 1.5F;
constexpr float kFlightWidthM = 1.25F;
constexpr float kLandingM = 1.5F;
constexpr float kFlightAsideM = 0.75F;  // From the middle of the shaft to that of a flight.
constexpr float kHalfFlightM = kSteps * kTreadM / 2;

Mesh::Place PlaceAt(float x, float y, float z) {
  return Mesh::Place(Eigen::Translation3f(x, y, z));
}

}  // namespace

World BuildStairwell(int storeys) {
  World world;
  const float width_m = 2 * kFlightAsideM + kFlightWidthM;
  world.fixed.AddBox(
      PlaceAt(0, 0, 0),
      {2 * (kHalfFlightM + kLandingM), width_m, 2 * kFlightRiseM * static_cast<float>(storeys + 1)},
      {});
  for (int flight = 0; flight < 2 * storeys; ++flight) {
    const float way = flight % 2 == 0 ? 1 : -1;
    const float foot_m = kFlightRiseM * static_cast<float>(flight);
    for (int step = 0; step < kSteps; ++step) {
      const float share = static_cast<float>(step) / kSteps;
      world.fixed.AddBox(PlaceAt(way * (kHalfFlightM * (2 * share - 1) + kTreadM / 2),
                                 -way * kFlightAsideM, foot_m + share * kFlightRiseM - 0.12F),
                         {kTreadM, kFlightWidthM, kFlightRiseM / kSteps + 0.12F}, {});
    }
    world.fixed.AddBox(
        PlaceAt(way * (kHalfFlightM + kLandingM / 2), 0, foot_m + kFlightRiseM - 0.2F),
        {kLandingM, width_m, 0.2F}, {});
  }
  return world;
}

Pose ClimbStairwell(double time_s) {
  constexpr double kPi = std::numbers::pi;
  const double flight = std::floor(std::max(time_s, 0.0) / 6);
  const double since_s = time_s - 6 * flight;
  const auto eased = [](double share) {
    return (1 - std::cos(kPi * std::clamp(share, 0.0, 1.0))) / 2;
  };
  const double up = eased(since_s / 4);
  const double round_rad = kPi * eased((since_s - 3.5) / 2.5);
  const Eigen::Vector3d in_flight((kHalfFlightM + 0.1) * (2 * up - 1) + 0.5 * std::sin(round_rad),
                                  -kFlightAsideM * std::cos(round_rad),
                                  1.4 + kFlightRiseM * (flight + up));
  return FromAngles({0, 0, 0}, {0, 0, kPi * flight}) *
         FromAngles(in_flight,
                    {0.04 * std::sin(2.7 * time_s), 0.07 * std::sin(3.9 * time_s), round_rad});
}

World BuildOrchard(const Lap& lap, uint64_t seed) {
  constexpr double kSpacingM = 3;
  World world;
  world.fixed.AddBox(PlaceAt(0, 0, -1), {50000, 50000, 1}, {Kind::kGrass, 0.3F, 0.01F});
  Random random(seed);
  for (int tree = 0; tree < static_cast<int>(lap.length_m() / kSpacingM); ++tree) {
    for (const double left_m : {-6, -2, 2, 6}) {
      const Mesh::Place place = lap.At(tree * kSpacingM, left_m).cast<float>();
      world.fixed.AddCylinder(place, 0.09F, 1.2F, {Kind::kTrunk});
      world.fixed.AddFoliage(place * Eigen::Translation3f(0, 0, 2), {1, 0.8F, 1},
                             {Kind::kVegetation}, random);
    }
  }
  return world;
}

}  // namespace cairn
