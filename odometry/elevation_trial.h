#pragma once

#include <algorithm>
#include <optional>

namespace cairn {

// A correction of the beams' elevation that makes the lidar agree less with the IMU is none. This
// compares two passes over the same scans.
class ElevationTrial {
 public:
  explicit ElevationTrial(double elevation_rad) : elevation_rad_(elevation_rad) {}

  // For the next pass, which has this correction and replaces the scans up to this time.
  ElevationTrial Next(double elevation_rad, double until_s) const {
    ElevationTrial next(elevation_rad);
    if (count_ > 0 && elevation_rad != elevation_rad_)
      next.rival_ = {until_s, sum_m_ / count_, elevation_rad_};
    return next;
  }

  bool is_open() const { return rival_.has_value(); }

  // Takes how far the IMU has missed a scan's position by.
  void Observe(double innovation_m) {
    constexpr double kOutlierM = 0.1;
    sum_m_ += std::min(innovation_m, kOutlierM);
    ++count_;
  }

  // When both have got equally far: the correction of the pass before, if that was better.
  std::optional<double> Decide(double time_s) {
    constexpr double kClearlyWorse = 1.1;
    if (!rival_ || time_s < rival_->until_s) return std::nullopt;
    const Rival rival = *rival_;
    rival_.reset();
    if (sum_m_ <= kClearlyWorse * rival.innovation_m * count_) return std::nullopt;
    return elevation_rad_ = rival.elevation_rad;
  }

 private:
  struct Rival {
    double until_s = 0;
    double innovation_m = 0;  // The mean.
    double elevation_rad = 0;
  };

  double elevation_rad_;
  double sum_m_ = 0;
  double count_ = 0;
  std::optional<Rival> rival_;
};

}  // namespace cairn
