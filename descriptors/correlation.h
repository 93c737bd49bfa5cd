#pragma once

#include <Eigen/Geometry>
#include <cstdint>
#include <span>
#include <vector>

namespace cairn {

// Correlative scan matching, after Olson (2009). It tries every shift, and sees detail that
// landmarks lack. So it tells apart the stretches of a hedge or a row, which look alike to them.
class Correlation {
 public:
  struct Peak {
    // The share of the scan that lies on the place's points, less the most that still does when it
    // is slid to both sides along any line.
    float contrast = 0;
    Eigen::Isometry3f place_from_scan = Eigen::Isometry3f::Identity();
  };

  // The scan's points and the places' are in level frames, and include the ground.
  explicit Correlation(std::span<const Eigen::Vector3f> scan);

  // At any yaw, and within 9 m of the place's origin along each axis.
  Peak Search(std::span<const Eigen::Vector3f> place) const;

 private:
  struct Sample {
    Eigen::Vector2f position;
    int layer = 0;  // By its height above the floor.
  };
  using Image = std::vector<uint8_t>;

  static std::vector<Sample> SamplesOf(std::span<const Eigen::Vector3f> points, float range_m);
  static Image ImageOf(std::span<const Eigen::Vector3f> place);
  // The share of the samples on the image's points, at each of `side` by `side` shifts.
  static Eigen::ArrayXXf Overlaps(const Image& image, std::span<const Sample> scan, float yaw_rad,
                                  int side);
  std::vector<float> LikeliestYaws(const Image& image) const;

  std::vector<Sample> scan_;
};

}  // namespace cairn
