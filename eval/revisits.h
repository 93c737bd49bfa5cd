#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

#include "io/result_files.h"

namespace cairn {

// All of these take the reference poses of the lidar.

// For each scan, whether an earlier one lies within 5 m with at least 100 m of path between them.
std::vector<bool> FindRevisits(std::span<const Pose> reference);

// accepted; false, for a loop more than 3 m or 10 degrees off; and of the stretches of revisits at
// least 20 m long, how many there are and how many have a true loop.
nlohmann::ordered_json ScoreLoops(std::span<const Pose> reference, std::span<const Loop> loops);

struct PlaceScores {
  size_t revisits = 0;
  std::vector<Eigen::Vector2d> curve;  // Recall and precision, as the threshold falls.

  // revisits, max_f1, recall_at_full_precision and recall_at_1.
  nlohmann::ordered_json Figures() const;
};

// A match is right within 10 m. One with under 50 m of path between its ends doesn't count, nor
// does a right one for a scan that is no revisit. Only every `stride`-th scan is a query. Empty if
// there is no revisit.
std::optional<PlaceScores> ScorePlaces(std::span<const Pose> reference,
                                       std::span<const ScanMatch> matches, size_t stride = 1);

}  // namespace cairn
