#pragma once

#include <limits>

#include "cairn/options.h"

namespace cairn {

// Puts nodes at local minima of the descriptor's entropy, within bounds on their spacing. Such a
// view is the most distinctive one nearby, and a second pass tends to choose it again.
class NodePlacer {
 public:
  struct Decision {
    bool is_candidate = false;  // This view replaces the candidate for the next node.
    bool place = false;         // The candidate, after that, becomes a node now.
  };

  explicit NodePlacer(const MapOptions& options) : options_(options) {}

  // Whether a view from here needs describing. Those too near the last node or view don't.
  bool WantsView(double travel_m) const;

  // The first view becomes a node at once.
  Decision Observe(double travel_m, double entropy);

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  MapOptions options_;
  double node_travel_m_ = -kNever;
  double view_travel_m_ = -kNever;
  double candidate_travel_m_ = 0;
  double candidate_entropy_ = kNever;
};

}  // namespace cairn
