#include "graph/utm.h"

#include <fmt/format.h>

#include <GeographicLib/PolarStereographic.hpp>
#include <GeographicLib/TransverseMercator.hpp>
#include <GeographicLib/UTMUPS.hpp>

#include "graph/earth.h"

namespace cairn {
namespace {

// What defines a zone.
struct Projection {
  Projection(int number, bool is_north)
      : meridian_deg(number == 0 ? 0 : 6 * number - 183),
        easting_m(number == 0 ? 2'000'000 : 500'000),
        northing_m(number == 0 ? 2'000'000
                   : is_north  ? 0
                               : 10'000'000) {}

  int meridian_deg;
  int easting_m;
  int northing_m;
};

}  // namespace

UtmZone::UtmZone(const Eigen::Vector3d& in_earth) {
  const Eigen::Vector3d place = Geodetic(in_earth);
  number_ = GeographicLib::UTMUPS::StandardZone(place[0], place[1]);
  is_north_ = place[0] >= 0;
}

std::string UtmZone::Wkt() const {
  const Projection projection(number_, is_north_);
  const bool is_polar = number_ == 0;
  const int south = is_north_ ? 0 : 1;
  return fmt::format(
      R"(PROJCS["WGS 84 / {}",GEOGCS["WGS 84",DATUM["WGS_1984",)"
      R"(SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],)"
      R"(UNIT["degree",0.0174532925199433]],PROJECTION["{}"],PARAMETER["latitude_of_origin",{}],)"
      R"(PARAMETER["central_meridian",{}],PARAMETER["scale_factor",{}],)"
      R"(PARAMETER["false_easting",{}],PARAMETER["false_northing",{}],UNIT["metre",1],)"
      R"(AUTHORITY["EPSG","{}"]])",
      is_polar ? fmt::format("UPS {} (E,N)", is_north_ ? "North" : "South")
               : fmt::format("UTM zone {}{}", number_, "NS"[south]),
      is_polar ? "Polar_Stereographic" : "Transverse_Mercator", is_polar ? 90 - 180 * south : 0,
      projection.meridian_deg, is_polar ? 0.994 : 0.9996, projection.easting_m,
      projection.northing_m, is_polar ? 5041 + south : 32600 + 100 * south + number_);
}

Eigen::Vector3d UtmZone::Project(const Eigen::Vector3d& in_earth) const {
  const Projection projection(number_, is_north_);
  const Eigen::Vector3d place = Geodetic(in_earth);
  double x = 0;
  double y = 0;
  if (number_ == 0) {
    GeographicLib::PolarStereographic::UPS().Forward(is_north_, place[0], place[1], x, y);
  } else {
    GeographicLib::TransverseMercator::UTM().Forward(projection.meridian_deg, place[0], place[1], x,
                                                     y);
  }
  return {x + projection.easting_m, y + projection.northing_m, place[2]};
}

Eigen::Affine3d UtmZone::GridFromEarth(const Eigen::Vector3d& near) const {
  constexpr double kStepM = 50;
  Eigen::Affine3d grid_from_earth = Eigen::Affine3d::Identity();
  for (int axis = 0; axis < 3; ++axis) {
    const Eigen::Vector3d step = kStepM * Eigen::Vector3d::Unit(axis);
    grid_from_earth.linear().col(axis) =
        (Project(near + step) - Project(near - step)) / (2 * kStepM);
  }
  grid_from_earth.translation() = Project(near) - grid_from_earth.linear() * near;
  return grid_from_earth;
}

}  // namespace cairn
