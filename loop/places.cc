#include "loop/places.h"

#include <algorithm>
#include <cmath>

#include "io/option_table.h"
#include "loop/recognizers.h"
#include "loop/submap.h"

namespace cairn {

Places::Places(const Options& options, Atlas& atlas)
    : atlas_(atlas), spacing_m_(options.map.max_node_spacing_m) {
  const int classes =
      options.semantics == Semantics::kOff ? 1 : static_cast<int>(atlas.classes().size());
  const bool is_default = options.places.method == PlaceMethod::kBest;
  Options chosen = options;
  if (is_default) {
    chosen.places.method = classes > 1 ? PlaceMethod::kSemanticNdt : PlaceMethod::kNdt;
  }
  methods_.push_back({GetOption(chosen, "places.method"),
                      !is_default,
                      MakeLoopRecognizer(chosen, classes),
                      {},
                      {}});
  if (is_default) methods_.push_back({GetOption(options, "places.method"), true, nullptr, {}, {}});
}

std::vector<std::string_view> Places::names() const {
  std::vector<std::string_view> names(methods_.size());
  std::ranges::transform(methods_, names.begin(), &Method::name);
  return names;
}

void Places::Observe(const PlaceView& view) {
  atlas_.places().Observe(view);
  methods_.front().recognizer->Observe(view);
}

void Places::Hold(const PlaceView& view) {
  atlas_.places().Hold(view);
  methods_.front().recognizer->Hold(view);
}

void Places::Commit() {
  atlas_.places().Commit();
  atlas_.StoreLastPlace();
  methods_.front().recognizer->Commit();
  Note(methods_.front(), atlas_.nodes().size() - 1);
}

void Places::CommitLast() {
  atlas_.places().AddCurrent();
  atlas_.StoreLastPlace();
}

void Places::Note(Method& method, size_t node) {
  method.nodes.push_back(node);
  method.is_described.resize(std::max(method.is_described.size(), node + 1));
  method.is_described[node] = true;
}

void Places::Describe(Method& method, size_t node) {
  if (node < method.is_described.size() && method.is_described[node]) return;
  if (method.recognizer) {
    const Submap submap(atlas_, node);
    method.recognizer->Add({submap.scan, submap.View(), submap.odom_from_node});
  }
  Note(method, node);
}

bool Places::IsInRange(const Relation& belief) const {
  constexpr double kSearchSigmas = 3;
  if (!std::isfinite(belief.path_m)) return false;
  const Eigen::Vector3d offset = belief.other_from_own.inverse().translation();
  const Eigen::Vector3d way = offset.normalized();
  const double sigma_m = std::sqrt(way.dot(belief.covariance.topLeftCorner<3, 3>() * way));
  // Any place on the old route is at most half a spacing from one of its nodes.
  return offset.norm() <= spacing_m_ / 2 + kSearchSigmas * sigma_m;
}

void Places::Prepare(Method& method, const Beliefs& beliefs) {
  for (size_t node = 0; node < beliefs.size(); ++node) {
    if (!method.recognizer || (beliefs[node] && (method.is_global || IsInRange(*beliefs[node]))))
      Describe(method, node);
  }
}

std::vector<Pose> Places::Guesses(size_t node, const PlaceCandidate& candidate, size_t own_query,
                                  const Relation& belief) const {
  if (candidate.has_position) return {*candidate.place_from_query};
  std::vector<Pose> guesses;
  if (belief.is_measured || IsInRange(belief)) guesses.push_back(belief.other_from_own);
  if (candidate.place_from_query) guesses.push_back(*candidate.place_from_query);
  if (methods_.size() == 1) {
    // The method has named a node. Its landmarks tell where the scan stands in it.
    std::vector<float> row(node + 1, PlaceIndex::kExcluded);
    row[node] = 0;
    for (const PlaceCandidate& overlay : atlas_.places().Query(own_query, row))
      guesses.push_back(*overlay.place_from_query);
  }
  return guesses;
}

void Places::Search(Method& method, size_t query, size_t own_query, const Beliefs& beliefs,
                    std::vector<Proposal>& proposals) {
  const PlaceRecognizer& recognizer = RecognizerOf(method);
  for (const bool is_in_range : {true, false}) {
    if (!is_in_range && !method.is_global) break;
    std::vector<bool> counts(method.nodes.size());
    for (size_t place = 0; place < counts.size(); ++place) {
      const size_t node = method.nodes[place];
      counts[place] =
          node < beliefs.size() && beliefs[node] && IsInRange(*beliefs[node]) == is_in_range;
    }
    if (!std::ranges::contains(counts, true)) continue;
    for (const PlaceCandidate& candidate : recognizer.Search(query, counts)) {
      // A scan to be localized may show only a part of what the nodes do, which lowers its scores.
      if (own_query < atlas_.nodes().size() && candidate.score < recognizer.least_score()) break;
      const size_t node = method.nodes[candidate.place];
      proposals.push_back({node, Guesses(node, candidate, own_query, *beliefs[node]),
                           candidate.has_position, method.name});
    }
  }
}

std::vector<Proposal> Places::Propose(size_t node, const Beliefs& beliefs) {
  std::vector<Proposal> proposals;
  for (Method& method : methods_) {
    Prepare(method, beliefs);
    if (method.recognizer) Describe(method, node);
    const size_t query =
        method.recognizer ? std::ranges::find(method.nodes, node) - method.nodes.begin() : node;
    Search(method, query, node, beliefs, proposals);
  }
  return proposals;
}

std::vector<Proposal> Places::Propose(const PlaceView& view, const Beliefs& beliefs) {
  for (Method& method : methods_) Prepare(method, beliefs);
  Hold(view);
  atlas_.places().Commit();
  methods_.front().recognizer->Commit();
  std::vector<Proposal> proposals;
  for (Method& method : methods_)
    Search(method, RecognizerOf(method).size() - 1, atlas_.nodes().size(), beliefs, proposals);
  atlas_.places().RemoveLast();
  methods_.front().recognizer->RemoveLast();
  return proposals;
}

}  // namespace cairn
