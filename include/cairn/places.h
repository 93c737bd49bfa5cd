#pragma once

#include <Eigen/Core>

#include "cairn/options.h"
#include "cairn/scan.h"

namespace cairn {

enum class Divergence {
  kL2,
  kKullbackLeibler,  // KL(map || local), with both smoothed so that it is finite.
};

struct PlaceMatch {
  double distance = 0;
  // The rotation under which the two are most alike. A street looks much the same both ways.
  Eigen::Matrix3d map_from_local = Eigen::Matrix3d::Identity();
};

// How unlike two scans' NDT histograms are, whichever way they face: KL between semantic ones, or
// L2 between plain ones if `options` turn semantics off.
PlaceMatch ComparePlaces(const Scan& map, const Scan& local, const Options& options = {});

}  // namespace cairn
