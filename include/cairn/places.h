#pragma once

#include <optional>
#include <vector>

#include "cairn/options.h"
#include "cairn/registration.h"
#include "cairn/scan.h"

namespace cairn {

struct PlaceMatch {
  double score = 0;       // Higher is more alike, on the method's own scale.
  bool is_alike = false;  // Whether the SLAM would try to validate this match.
  // The query's pose in the place's frame, by SE-NDT from the method's own estimate. It is there
  // if the two are alike and the method gives an estimate.
  std::optional<Registration> registration;
};

// A unit vector that stands for a scan's place, whichever way it faces. Alike places have a high
// dot product. It is the first stage of the method `best`.
std::vector<float> DescribePlace(const Scan& scan, const Options& options = {});

// Compares two scans by the method in `options.places`, whichever way they face and with no guess.
PlaceMatch ComparePlaces(const Scan& place, const Scan& query, const Options& options = {});

}  // namespace cairn
