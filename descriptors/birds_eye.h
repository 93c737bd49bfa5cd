#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "descriptors/landmarks.h"

namespace cairn {

// The query's landmarks as images from above, one per band and class, on which other places'
// landmarks are laid.
class BirdsEye {
 public:
  struct Overlay {
    float score = 0;
    Eigen::Isometry2f query_from_place = Eigen::Isometry2f::Identity();
  };

  // `query` must outlive this object.
  explicit BirdsEye(std::span<const Landmark> query);

  // The best shift of up to 8 m each way, given the query's yaw in the place's frame. The score is
  // how far it stands out from the other shifts.
  Overlay Search(std::span<const Landmark> place, float yaw_rad) const;

  // The geometric check. It aligns landmark with landmark. The score, from 0 to 1, is the share
  // that coincides, less the share that still does a few metres off, as along a plain street.
  Overlay Check(std::span<const Landmark> place, const Eigen::Isometry2f& query_from_place) const;

 private:
  const Landmark* Nearest(const Eigen::Vector2f& at, int band) const;
  float Coincidence(std::span<const Landmark> place,
                    const Eigen::Isometry2f& query_from_place) const;

  std::span<const Landmark> query_;
  std::vector<uint8_t> images_;
  std::array<uint32_t, 256> images_of_{};  // By label: where its bands' images start.
  std::vector<int16_t> nearest_;           // On a finer grid: the nearest landmark's index.
};

}  // namespace cairn
