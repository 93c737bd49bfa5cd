#include "submaps/node_placer.h"

namespace cairn {

// Both in units of the least spacing.
constexpr double kViewSpacing = 0.2;
constexpr double kLookAhead = 0.5;  // A minimum has stood for this much travel.

bool NodePlacer::WantsView(double travel_m) const {
  return travel_m - node_travel_m_ >= options_.min_node_spacing_m &&
         travel_m - view_travel_m_ >= kViewSpacing * options_.min_node_spacing_m;
}

NodePlacer::Decision NodePlacer::Observe(double travel_m, double entropy) {
  view_travel_m_ = travel_m;
  const bool overdue = travel_m - node_travel_m_ > options_.max_node_spacing_m;
  Decision decision;
  decision.is_candidate = overdue ? candidate_entropy_ == kNever : entropy < candidate_entropy_;
  if (decision.is_candidate) {
    candidate_travel_m_ = travel_m;
    candidate_entropy_ = entropy;
  }
  decision.place =
      overdue || travel_m - candidate_travel_m_ >= kLookAhead * options_.min_node_spacing_m;
  if (decision.place) {
    node_travel_m_ = candidate_travel_m_;
    candidate_entropy_ = kNever;
  }
  return decision;
}

}  // namespace cairn
