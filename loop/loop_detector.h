#pragma once

#include <optional>
#include <vector>

#include "cairn/options.h"
#include "descriptors/place_index.h"
#include "loop/pose_graph.h"
#include "loop/validation.h"
#include "submaps/submaps.h"

namespace cairn {

// Finds the loops that end at the newest node.
class LoopDetector {
 public:
  // The recognizer's places are the nodes. All three must outlive this object.
  LoopDetector(const Options& options, const PlaceRecognizer& places, const Submaps& submaps,
               const PoseGraph& graph)
      : options_(options), places_(places), submaps_(submaps), graph_(graph) {}

  // The loops to add now. Matches are held back until enough neighbouring ones agree.
  std::vector<Edge> Detect(const Sighting& sighting);

 private:
  // What drift can explain a match: the covariance's, a larger one, or none.
  enum class Drift { kExpected, kOutgrown, kImpossible };

  std::vector<float> InSearchRange(std::vector<float> row,
                                   const std::vector<PoseGraph::Relation>& relations) const;
  std::vector<Pose> Guesses(const PlaceCandidate& candidate) const;
  Drift DriftOf(const Edge& match, const PoseGraph::Relation& relation) const;
  // The validated match of this kind among the best of a row, unless another contradicts it.
  std::optional<Edge> Match(const Sighting& sighting, std::span<const float> row,
                            const std::vector<PoseGraph::Relation>& relations, Drift kind) const;
  bool Agree(const Edge& a, const Edge& b) const;
  std::vector<Edge> Confirm(const Edge& match, size_t support);

  Options options_;
  const PlaceRecognizer& places_;
  const Submaps& submaps_;
  const PoseGraph& graph_;
  std::optional<Edge> previous_;
  size_t group_size_ = 0;      // Of the run of agreeing matches that ends in `previous_`.
  std::vector<Edge> waiting_;  // Those of them that are not in the graph yet.
};

}  // namespace cairn
