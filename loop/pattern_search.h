#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "loop/places.h"
#include "loop/submap.h"

namespace cairn {

// Where a map repeats itself, as an orchard does, place descriptors propose any stretch of any row.
// This looks for the right one by correlation. Each call takes a few nodes: most often those near
// the look-alike, but in time all.
class PatternSearch {
 public:
  // `atlas` must outlive this object.
  explicit PatternSearch(const Atlas& atlas) : atlas_(atlas) {}

  // A match that agrees with the map, but may do so elsewhere too.
  struct LookAlike {
    size_t node = 0;
    Pose node_from_scan;
  };

  using IsNew = std::function<bool(size_t node, const Pose& node_from_scan)>;
  // Among the nodes that no measured path leads to, and the poses that are new.
  std::optional<Proposal> Propose(const Keyframe& keyframe, const LookAlike& like,
                                  const Beliefs& beliefs, const IsNew& is_new);

 private:
  std::vector<PlaceCandidate> NextNodes(size_t near, const Beliefs& beliefs);

  const Atlas& atlas_;
  std::vector<size_t> tries_;  // By node.
};

}  // namespace cairn
