#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cairn/scan.h"
#include "sim/lidar.h"
#include "sim/town.h"

namespace cairn {

using Trajectory = std::function<Pose(double time_s)>;

// Casts a lidar's rays into a world. Threads may share a Simulator.
class Simulator {
 public:
  explicit Simulator(World world);
  ~Simulator();

  // The sweep whose middle is at `time_s`, with exact labels. Each ray leaves from where the
  // sensor is at its moment, and finds the movers where they are then.
  Scan Sweep(const Lidar& lidar, const Trajectory& world_from_sensor, double time_s,
             Random random) const;

  struct Hit {
    float range_m = 0;
    Eigen::Vector3f normal;  // Against the ray.
    Material material;
  };
  // Of one ray, on what stands still.
  std::optional<Hit> Cast(const Eigen::Vector3f& origin, const Eigen::Vector3f& direction,
                          float range_m) const;

 private:
  struct Scenes;

  World world_;
  std::unique_ptr<Scenes> scenes_;
};

}  // namespace cairn
