#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

namespace cairn {

// Any beam pattern: a list of rays, each fired at its own moment of the sweep.
struct Lidar {
  struct Ray {
    Eigen::Vector3f direction;
    float phase = 0;  // From -0.5 to 0.5. Rays are in the order of their phases.
  };

  // Starts at the rear and turns clockwise, seen from above, unless told otherwise.
  static Lidar Spinning(const std::vector<double>& elevations_deg, int columns,
                        bool clockwise = true);
  // A solid-state sensor that draws a rosette in a cone around x.
  static Lidar Rosette(double cone_deg, int rays);
  // One that looks all round and upwards, without rings, as a Livox Mid-360 does.
  static Lidar Dome(double lowest_deg, double highest_deg, int rays);
  // hdl64, hdl32, vlp16, os128, rosette or dome: like those sensors in beams and field of view.
  static Lidar Named(const std::string& name);

  std::vector<Ray> rays;
  double sweep_s = 0.1;  // Zero gives scans without skew, and without point times.
  float max_range_m = 100;
  float range_noise_m = 0.015F;
};

// `count` angles in even steps.
std::vector<double> EvenElevations(double lowest_deg, double highest_deg, int count);

}  // namespace cairn
