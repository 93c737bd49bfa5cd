#pragma once

#include <Eigen/Core>
#include <array>
#include <utility>
#include <vector>

#include "descriptors/histogram.h"

namespace cairn {

enum class Divergence {
  kL2,
  kKullbackLeibler,  // KL(map || local), with both smoothed so that it is finite.
};

// The paper's choice: L2 for the plain histogram, KL for the semantic one.
inline Divergence DivergenceFor(int classes) {
  return classes == 1 ? Divergence::kL2 : Divergence::kKullbackLeibler;
}

// A histogram made ready to be compared with many others, whichever way they face.
//
// The rotation that aligns two pairs of dominant directions is the product of the pairs' own
// frames. So each histogram is turned into the frames of its pairs once, and a comparison is one
// small matrix product.
class AlignedHistogram {
 public:
  static constexpr int kDominantDirections = 3;

  struct Match {
    float distance = 0;
    Eigen::Matrix3f map_from_local;  // The rotation under which the two are most alike.
  };

  AlignedHistogram(const Histogram& histogram, Divergence divergence);

  // The least distance from this histogram, the map's, over all alignments of `local`. Both must
  // have the same classes and divergence.
  Match Compare(const AlignedHistogram& local) const;

 private:
  // Ordered pairs. The local side has each a second time, with its second direction reversed.
  static constexpr int kPairs = kDominantDirections * (kDominantDirections - 1);

  Divergence divergence_;
  std::array<Eigen::Matrix3f, size_t{2} * kPairs> sensor_from_pair_;
  // In frames f and g, the distance is map_own_[f] + local_own_[g], less the products of the two
  // sides' terms: those of f and g for the planar bins, and the rest, which don't turn.
  Eigen::Matrix<float, kPairs, 1> map_own_;
  Eigen::Matrix<float, 2 * kPairs, 1> local_own_;
  std::array<std::vector<std::pair<int, float>>, kPairs> map_planar_;  // Most bins are empty.
  Eigen::Matrix<float, 2 * kPairs, Eigen::Dynamic> local_planar_;
  Eigen::VectorXf map_rest_;
  Eigen::VectorXf local_rest_;
};

}  // namespace cairn
