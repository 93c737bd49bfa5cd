#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cairn/options.h"
#include "loop/atlas.h"
#include "loop/validation.h"

namespace cairn {

// Finds the loops from a node to older ones. It must be given the nodes in order.
class LoopDetector {
 public:
  // The recognizer's places are the atlas's nodes. Both must outlive this object.
  LoopDetector(const Options& options, const PlaceRecognizer& places, const Atlas& atlas)
      : options_(options), places_(places), atlas_(atlas) {}

  struct Query {
    size_t node = 0;
    const Keyframe& keyframe;
    std::span<const PoseGraph::Relation> relations;  // To `node`.
    size_t candidates = 0;                           // Only nodes before this one can match.
  };

  // The loops to add now. Matches are held back until enough neighbouring ones agree.
  std::vector<Edge> Detect(const Query& query);

  // The match with the nearest node, from where the graph has the two, if that is known well.
  std::optional<Edge> MatchNearest(const Query& query) const;

 private:
  // What drift can explain a match: the covariance's, a larger one, or none.
  enum class Drift { kExpected, kOutgrown, kImpossible };

  std::vector<float> InSearchRange(const Query& query, std::vector<float> row) const;
  std::vector<Pose> Guesses(size_t node, const PlaceCandidate& candidate) const;
  Drift DriftOf(const Edge& match, const PoseGraph::Relation& relation) const;
  std::optional<Edge> Register(const Query& query, const PlaceCandidate& candidate) const;
  // Among the nodes that `row` doesn't exclude, and that are known to within `deviation_m`.
  std::optional<Edge> MatchNearest(const Query& query, std::vector<float> row,
                                   double sigma_m) const;
  // Whether the matches tried so far include valid ones, and the graph expects none of them.
  bool FoundOnlyLookAlikes(const Query& query) const;
  // The validated match of this kind among the best of a row, unless another contradicts it.
  std::optional<Edge> Match(const Query& query, std::span<const float> row, Drift kind);
  bool Agree(const Edge& a, const Edge& b) const;
  std::vector<Edge> Confirm(const Edge& match, size_t support);

  Options options_;
  const PlaceRecognizer& places_;
  const Atlas& atlas_;
  std::map<size_t, std::optional<Edge>> tried_;  // By node, for the current query.
  std::optional<Edge> previous_;
  size_t group_size_ = 0;      // Of the run of agreeing matches that ends in `previous_`.
  std::vector<Edge> waiting_;  // Those of them that are not in the graph yet.
};

}  // namespace cairn
