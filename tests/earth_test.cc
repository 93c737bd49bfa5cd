// The grids that a georeferenced map is exported in.

#include "graph/earth.h"

#include <rapidcheck.h>

#include "graph/utm.h"
#include "tests/support.h"

namespace cairn {
namespace {

TEST(UtmZone, GivesPublishedCoordinatesAndCodes) {
  struct Known {
    Fix fix;
    Eigen::Vector2d grid;
    std::string code;
  };
  // By PROJ's cs2cs.
  for (const auto& [fix, grid, code] :
       {Known{{0, 49.01, 8.42, 110}, {457585.9294, 5428729.4806}, "32632"},
        {{0, -16.8, 179.9998, 40}, {819767.6818, 8140148.6890}, "32760"},
        {{0, 86, 40, 0}, {2285570.2418, 1659670.6384}, "5041"},
        {{0, -85, -120, 2000}, {1518959.7883, 1722271.3043}, "5042"}}) {
    const Eigen::Vector3d point = InEarth(fix);
    const UtmZone zone(point);
    const Eigen::Vector3d found = zone.GridFromEarth(point) * point;
    EXPECT_LT((found.head<2>() - grid).norm(), 0.002) << code;
    EXPECT_NEAR(found.z(), fix.altitude_m, 1e-4);
    EXPECT_THAT(zone.Wkt(), testing::EndsWith(code + "\"]]"));
  }
}

TEST(UtmZone, IsRightToAMillimetreNearbyAnywhere) {
  EXPECT_TRUE(rc::check([] {
    const Eigen::Vector3d point = InEarth(
        {0, *rc::gen::inRange(-900, 901) / 10.0, *rc::gen::inRange(-1800, 1800) / 10.0, 50});
    const double angle = *rc::gen::inRange(0, 360) * kDegree;
    const Eigen::Vector3d other =
        EarthFromLocal(point) * Eigen::Vector3d(100 * std::cos(angle), 100 * std::sin(angle), 0);
    const UtmZone zone(point);
    RC_ASSERT((zone.GridFromEarth(point) * other - zone.GridFromEarth(other) * other).norm() <
              0.0015);
  }));
}

}  // namespace
}  // namespace cairn
