#include "sim/drive.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/lie.h"
#include "io/option_table.h"
#include "sim/places.h"
#include "sim/suburb.h"

namespace cairn {
namespace {

const DriveOptions& Validated(const DriveOptions& options) {
  options.Validate();
  return options;
}

constexpr double kStoreyS = 12;

World Build(const DriveOptions& options, const Lap& lap) {
  if (options.scenery == Scenery::kStairs)
    return BuildStairwell(static_cast<int>(std::ceil(options.laps)));
  if (options.scenery == Scenery::kOrchard) return BuildOrchard(lap, options.seed);
  if (options.scenery != Scenery::kTown)
    return BuildSuburb(lap, options.scenery == Scenery::kPark, options.seed);
  return BuildTown(lap, options.moving_cars, options.speed_mps, options.seed);
}

}  // namespace

void DriveOptions::Validate() const {
  CheckRange("block", block_m, 45, 20000);
  CheckRange("laps", laps, 0.001, 1000);
  CheckRange("speed", speed_mps, 0.1, 50);
  CheckRange("rate", rate_hz, 0.01, 100);
  CheckRange("cars", moving_cars, 0, 5000);
  CheckRange("height", height_m, 0.2, 20);
  CheckRange("sway", sway_deg, 0, 45);
  CheckRange("the start of the gap", gap_at_s, 0, 1e6);
  CheckRange("the length of the gap", gap_s, 0, 1e6);
}

Drive::Drive(const DriveOptions& options, Lidar lidar)
    : options_(Validated(options)),
      lidar_(std::move(lidar)),
      lap_(options.block_m, options.block_m * 2 / 3),
      simulator_(Build(options, lap_)) {}

size_t Drive::size() const {
  const double whole_s = options_.scenery == Scenery::kStairs
                             ? options_.laps * kStoreyS
                             : options_.laps * lap_.length_m() / options_.speed_mps;
  const double missing_s = std::clamp(whole_s - options_.gap_at_s, 0.0, options_.gap_s);
  return std::max<size_t>(static_cast<size_t>(std::ceil((whole_s - missing_s) * options_.rate_hz)),
                          1);
}

double Drive::time_s(size_t index) const {
  const double time_s = static_cast<double>(index) / options_.rate_hz;
  return time_s > options_.gap_at_s ? time_s + options_.gap_s : time_s;
}

Pose Drive::WorldFromSensor(double time_s) const {
  if (options_.scenery == Scenery::kStairs) return ClimbStairwell(time_s);
  // The speed swells and ebbs by a fifth, and the driver weaves a little.
  const double distance_m = options_.speed_mps * (time_s - 0.5 * std::sin(0.4 * time_s));
  const double sway = options_.sway_deg * kDegree;
  // The heading is that of a chord, as a vehicle's is, so the rate of turn doesn't jump.
  const Eigen::Vector3d chord =
      lap_.At(distance_m + 2).translation() - lap_.At(distance_m - 2).translation();
  return Eigen::Translation3d(lap_.At(distance_m, 0.3 * std::sin(0.05 * distance_m)).translation() +
                              options_.height_m * Eigen::Vector3d::UnitZ()) *
         Eigen::AngleAxisd(std::atan2(chord.y(), chord.x()), Eigen::Vector3d::UnitZ()) *
         Eigen::AngleAxisd(sway * std::sin(4.3 * time_s), Eigen::Vector3d::UnitY()) *
         Eigen::AngleAxisd(sway * std::sin(3.1 * time_s), Eigen::Vector3d::UnitX());
}

Scan Drive::scan(size_t index) const {
  return simulator_.Sweep(
      lidar_, [this](double time_s) { return WorldFromSensor(time_s); }, time_s(index),
      Random(options_.seed, index + 1));
}

std::vector<Pose> Drive::poses() const {
  const Pose start_from_world = WorldFromSensor(0).inverse();
  std::vector<Pose> poses(size());
  for (size_t i = 0; i < poses.size(); ++i) {
    poses[i] = start_from_world * WorldFromSensor(time_s(i));
  }
  return poses;
}

}  // namespace cairn
