#include "sim/lidar.h"

#include <cmath>

#include "cairn/error.h"
#include "geometry/lie.h"

namespace cairn {
namespace {

Lidar::Ray MakeRay(double azimuth, double elevation, double phase) {
  const Eigen::Vector3d direction(std::cos(elevation) * std::cos(azimuth),
                                  std::cos(elevation) * std::sin(azimuth), std::sin(elevation));
  return {direction.cast<float>(), static_cast<float>(phase)};
}

}  // namespace

std::vector<double> EvenElevations(double lowest_deg, double highest_deg, int count) {
  const Eigen::VectorXd angles = Eigen::VectorXd::LinSpaced(count, lowest_deg, highest_deg);
  return {angles.begin(), angles.end()};
}

Lidar Lidar::Spinning(const std::vector<double>& elevations_deg, int columns, bool clockwise) {
  Lidar lidar;
  for (int column = 0; column < columns; ++column) {
    const double phase = (column + 0.5) / columns - 0.5;
    for (const double elevation_deg : elevations_deg) {
      lidar.rays.push_back(
          MakeRay((clockwise ? -360 : 360) * kDegree * phase, elevation_deg * kDegree, phase));
    }
  }
  return lidar;
}

Lidar Lidar::Rosette(double cone_deg, int rays) {
  Lidar lidar;
  for (int ray = 0; ray < rays; ++ray) {
    const double phase = (ray + 0.5) / rays - 0.5;
    const double off_axis = cone_deg / 2 * kDegree * std::sin(phase * 457);
    lidar.rays.push_back(
        MakeRay(off_axis * std::cos(phase * 61), off_axis * std::sin(phase * 61), phase));
  }
  return lidar;
}

Lidar Lidar::Dome(double lowest_deg, double highest_deg, int rays) {
  Lidar lidar;
  for (int ray = 0; ray < rays; ++ray) {
    const double phase = (ray + 0.5) / rays - 0.5;
    const double elevation_deg = std::lerp(lowest_deg, highest_deg, 0.5 + std::sin(ray * 0.61) / 2);
    lidar.rays.push_back(MakeRay(phase * 457, elevation_deg * kDegree, phase));
  }
  return lidar;
}

Lidar Lidar::Named(const std::string& name) {
  if (name == "hdl64") return Spinning(EvenElevations(-24.8, 2, 64), 2000);
  if (name == "hdl32") return Spinning(EvenElevations(-30.67, 10.67, 32), 1080);
  if (name == "vlp16") return Spinning(EvenElevations(-15, 15, 16), 1800);
  if (name == "os128") return Spinning(EvenElevations(-22.5, 22.5, 128), 1024);
  if (name == "rosette") return Rosette(70, 24000);
  if (name == "dome") return Dome(-7, 52, 20000);
  throw Error("unknown sensor '" + name +
              "'; there are hdl64, hdl32, vlp16, os128, rosette and dome");
}

}  // namespace cairn
