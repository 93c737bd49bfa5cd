#pragma once

#include <optional>
#include <vector>

#include "cairn/options.h"
#include "loop/pose_graph.h"
#include "loop/validation.h"
#include "submaps/submaps.h"

namespace cairn {

// Finds the loops that end at the newest node.
class LoopDetector {
 public:
  LoopDetector(const Options& options, int classes) : options_(options), classes_(classes) {}

  // The loops to add now. A validated match is held back until the next one agrees with it.
  std::vector<Edge> Detect(const Sighting& sighting, const Submaps& submaps,
                           const PoseGraph& graph);

 private:
  struct Candidate {
    size_t node = 0;
    double divergence = 0;
    Matrix6d covariance;        // Of the newest node relative to this one.
    std::vector<Pose> guesses;  // node_from_newest
  };

  std::vector<Candidate> Search(const Submaps& submaps, const PoseGraph& graph) const;
  std::vector<Edge> Confirm(const Edge& match, const PoseGraph& graph);

  Options options_;
  int classes_;
  std::optional<Edge> previous_;
  bool previous_is_closed_ = false;
};

}  // namespace cairn
