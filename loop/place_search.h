#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <set>
#include <vector>

#include "loop/pattern_search.h"
#include "loop/places.h"
#include "loop/same_place.h"

namespace cairn {

// Finds where in an atlas a sequence of scans lies. Each match that is not refuted at once becomes
// a hypothesis, which the scans after it are tested against too. One is accepted when its evidence
// outweighs its prior, its rivals and their like by `loop.min_evidence`.
class PlaceSearch {
 public:
  // `atlas` must outlive this object.
  PlaceSearch(const LoopOptions& options, const Atlas& atlas)
      : options_(options), atlas_(atlas), pattern_(atlas) {}

  struct Query {
    size_t id = 0;  // The caller's name for it.
    const Keyframe& keyframe;
    Pose odom_from_scan;
    const Beliefs& beliefs;
  };

  struct Match {
    size_t query = 0;
    size_t node = 0;
    Registration registration;           // In the node's frame.
    std::set<std::string_view> methods;  // That have proposed it.
    double log_odds = 0;                 // Of its hypothesis, when that was accepted.
  };

  // The matches of each hypothesis that is accepted now, oldest first. Parts of the atlas that
  // nothing connects may all hold one place, so there can be one for each.
  std::vector<std::vector<Match>> Add(const Query& query, std::span<const Proposal> proposals);

  // For when the odom frame has broken.
  void Clear() { hypotheses_.clear(); }

  // The last few stay loaded, until Unload.
  const Submap& Load(size_t node);
  void Unload() { loaded_.clear(); }

 private:
  static constexpr double kNoRepeat = -std::numeric_limits<double>::infinity();

  struct Hypothesis {
    double LogOdds() const { return evidence.LogRatio() + log_prior; }
    double OddsOfLastScan() const { return of_last_scan + log_prior; }

    Pose node_from_odom;  // For the node of its last match.
    Evidence evidence;
    double log_prior = 0;
    double of_last_scan = 0;         // The evidence from that alone.
    double repeat_odds = kNoRepeat;  // The most that a rival could have had, on the same scans.
    std::vector<Match> matches;
  };

  size_t PartOf(const Hypothesis& hypothesis) const {
    return parts_[hypothesis.matches.back().node];
  }
  Pose MapFromScan(const Hypothesis& hypothesis, const Query& query) const;
  // The hypothesis that puts the scan here.
  Hypothesis* Find(const Query& query, size_t node, const Pose& node_from_scan);
  // Adds a match to a hypothesis. Returns whether that still stands.
  bool Weigh(const Query& query, size_t node, const Registration& match, Hypothesis& hypothesis);
  bool Follow(const Query& query, Hypothesis& hypothesis);
  void Try(const Query& query, const Proposal& proposal);
  // Of two hypotheses one is wrong. So the lesser shows how well a wrong place can fit here.
  void AllowForRepeats();
  // Tries one more place, if a match is a look-alike or may soon be accepted. Returns whether that
  // place may be too, so that its repeats are to be sought in turn.
  bool SearchPattern(const Query& query);
  // Removes and returns what is accepted.
  std::vector<std::vector<Match>> Decide();

  LoopOptions options_;
  const Atlas& atlas_;
  PatternSearch pattern_;
  // These two are of the current query.
  std::vector<size_t> parts_;  // Of the graph.
  std::optional<PatternSearch::LookAlike> look_alike_;
  std::vector<Hypothesis> hypotheses_;
  // The most that a lesser one has had from a scan, since there were none. New ones start with it.
  double repeat_odds_ = kNoRepeat;
  std::deque<std::unique_ptr<Submap>> loaded_;  // The one used last comes first.
};

}  // namespace cairn
