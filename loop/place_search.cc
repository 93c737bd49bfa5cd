#include "loop/place_search.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr size_t kLoadedSubmaps = 4;
constexpr size_t kMostHypotheses = 3;  // The likeliest are followed.
constexpr size_t kMostMatches = 20;    // A hypothesis keeps its latest.

// Whether two estimates of one pose say the same.
bool Agree(const Pose& a, const Pose& b) {
  const Pose gap = a.inverse() * b;
  return gap.translation().norm() < 0.75 && AngleOf(gap) < 3 * kDegree;
}

// The least, over all directions of the position, of the match's information over odometry's.
double LeastSupport(const Registration& match, const Keyframe& keyframe) {
  const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::Matrix3d> ratios(
      keyframe.covariance.topLeftCorner<3, 3>() + SubmapError().topLeftCorner<3, 3>(),
      match.covariance.topLeftCorner<3, 3>(), Eigen::EigenvaluesOnly);
  return ratios.eigenvalues()[0];
}

}  // namespace

const Submap& PlaceSearch::Load(size_t node) {
  const auto found =
      std::ranges::find_if(loaded_, [node](const auto& submap) { return submap->node == node; });
  if (found != loaded_.end()) {
    std::rotate(loaded_.begin(), found, found + 1);
  } else {
    if (loaded_.size() == kLoadedSubmaps) loaded_.pop_back();
    loaded_.push_front(std::make_unique<Submap>(atlas_, node));
  }
  return *loaded_.front();
}

Pose PlaceSearch::MapFromScan(const Hypothesis& hypothesis, const Query& query) const {
  return atlas_.graph().map_from_nodes()[hypothesis.matches.back().node] *
         hypothesis.node_from_odom * query.odom_from_scan;
}

PlaceSearch::Hypothesis* PlaceSearch::Find(const Query& query, size_t node,
                                           const Pose& node_from_scan) {
  const Pose map_from_scan = atlas_.graph().map_from_nodes()[node] * node_from_scan;
  const auto found = std::ranges::find_if(hypotheses_, [&](const Hypothesis& hypothesis) {
    return parts_[hypothesis.matches.back().node] == parts_[node] &&
           Agree(MapFromScan(hypothesis, query), map_from_scan);
  });
  return found == hypotheses_.end() ? nullptr : &*found;
}

bool PlaceSearch::Weigh(const Query& query, size_t node, const Registration& match,
                        Hypothesis& hypothesis) {
  const Pose& node_from_scan = match.target_from_source;
  Relation belief = *query.beliefs[node];
  belief.covariance += match.covariance;
  hypothesis.log_prior =
      belief.LogPrior(Log(belief.other_from_own.inverse() * node_from_scan), query.beliefs.size());
  if (!std::isfinite(hypothesis.log_prior) || node_from_scan.translation().norm() > kSubmapReachM ||
      match.fit < options_.min_fit * query.keyframe.fit ||
      LeastSupport(match, query.keyframe) < options_.min_support) {
    return false;
  }
  hypothesis.of_last_scan =
      hypothesis.evidence.Add(query.keyframe, query.odom_from_scan, Load(node), match);
  if (!look_alike_ &&
      hypothesis.evidence.Agreement() > std::max(hypothesis.evidence.Distinctness(), 0.0))
    look_alike_ = {node, node_from_scan};
  hypothesis.node_from_odom = node_from_scan * query.odom_from_scan.inverse();
  if (hypothesis.matches.size() == kMostMatches)
    hypothesis.matches.erase(hypothesis.matches.begin());
  hypothesis.matches.push_back({query.id, node, match, {}});
  return hypothesis.evidence.LogRatio() > 0;
}

bool PlaceSearch::Follow(const Query& query, Hypothesis& hypothesis) {
  const Pose map_from_scan = MapFromScan(hypothesis, query);
  const size_t part = parts_[hypothesis.matches.back().node];
  const std::optional<size_t> node = atlas_.NodeNear(map_from_scan, kSubmapReachM, [&](size_t id) {
    return id < query.beliefs.size() && query.beliefs[id] && parts_[id] == part;
  });
  if (!node) return false;
  const Pose guess = atlas_.graph().map_from_nodes()[*node].inverse() * map_from_scan;
  const Registration match = RefineIn(query.keyframe, Load(*node), guess);
  return Agree(match.target_from_source, guess) && Weigh(query, *node, match, hypothesis);
}

void PlaceSearch::Try(const Query& query, const Proposal& proposal) {
  // A proposal that is a whole pose needs no registration if it is known, or cannot be.
  Hypothesis* known = nullptr;
  if (proposal.is_pose) {
    known = Find(query, proposal.node, proposal.guesses.front());
    Relation belief = *query.beliefs[proposal.node];
    belief.covariance += Variances(0.5, 2 * kDegree);
    const Vector6d error = Log(belief.other_from_own.inverse() * proposal.guesses.front());
    if (!std::isfinite(belief.LogPrior(error, query.beliefs.size()))) return;
  }
  if (known == nullptr) {
    const Registration match = RegisterIn(query.keyframe, Load(proposal.node), proposal.guesses);
    known = Find(query, proposal.node, match.target_from_source);
    if (known == nullptr) {
      Hypothesis hypothesis;
      hypothesis.repeat_odds = repeat_odds_;
      if (!Weigh(query, proposal.node, match, hypothesis)) return;
      known = &hypotheses_.emplace_back(std::move(hypothesis));
    }
  }
  if (!proposal.method.empty()) known->matches.back().methods.insert(proposal.method);
}

void PlaceSearch::AllowForRepeats() {
  for (Hypothesis& one : hypotheses_) {
    for (const Hypothesis& rival : hypotheses_) {
      if (&rival == &one || PartOf(rival) != PartOf(one) || rival.of_last_scan <= 0) continue;
      // Had the rival been followed for as long, it would have this share of the evidence.
      const double share = rival.of_last_scan / std::max(one.of_last_scan, rival.of_last_scan);
      one.repeat_odds =
          std::max(one.repeat_odds, share * one.evidence.LogRatio() + rival.log_prior);
      repeat_odds_ = std::max(repeat_odds_, std::min(one.OddsOfLastScan(), rival.OddsOfLastScan()));
    }
  }
}

bool PlaceSearch::SearchPattern(const Query& query) {
  const auto best = std::ranges::max_element(hypotheses_, {}, &Hypothesis::LogOdds);
  if (best != hypotheses_.end() && best->LogOdds() > 0) {
    // The descriptors may have missed its repeats, which matter unless the prior rules them out.
    if (best->log_prior < -options_.min_evidence) {
      const Match& match = best->matches.back();
      look_alike_ = {match.node, match.registration.target_from_source};
    } else if (best->LogOdds() >= options_.min_evidence) {
      return false;
    }
  }
  if (!look_alike_) return false;
  const auto is_new = [&](size_t node, const Pose& node_from_scan) {
    return Find(query, node, node_from_scan) == nullptr;
  };
  const auto proposal = pattern_.Propose(query.keyframe, *look_alike_, query.beliefs, is_new);
  if (!proposal) return false;
  const size_t before = hypotheses_.size();
  Try(query, *proposal);
  AllowForRepeats();
  return hypotheses_.size() > before && hypotheses_.back().LogOdds() >= options_.min_evidence;
}

std::vector<std::vector<PlaceSearch::Match>> PlaceSearch::Decide() {
  std::ranges::stable_sort(hypotheses_, std::greater(), &Hypothesis::LogOdds);
  std::vector<std::vector<Match>> accepted;
  std::set<size_t> seen;
  std::set<size_t> found;
  const auto part_of = [this](const Hypothesis& one) { return PartOf(one); };
  for (auto best = hypotheses_.begin(); best != hypotheses_.end(); ++best) {
    if (!seen.insert(part_of(*best)).second) continue;
    const auto rival = std::ranges::find(best + 1, hypotheses_.end(), part_of(*best), part_of);
    // Even odds stand for all the places that were not tried, in the map or outside it. But each of
    // those that the prior leaves open may fit as well as a repeat has.
    const double against = std::max({0.0, best->repeat_odds - best->log_prior,
                                     rival == hypotheses_.end() ? 0 : rival->LogOdds()});
    if (best->LogOdds() - against < options_.min_evidence) continue;
    for (Match& match : accepted.emplace_back(best->matches))
      match.log_odds = best->LogOdds() - against;
    found.insert(part_of(*best));
  }
  std::erase_if(hypotheses_, [&](const Hypothesis& one) { return found.contains(part_of(one)); });
  return accepted;
}

std::vector<std::vector<PlaceSearch::Match>> PlaceSearch::Add(const Query& query,
                                                              std::span<const Proposal> proposals) {
  if (hypotheses_.empty()) repeat_odds_ = kNoRepeat;
  if (hypotheses_.empty() && proposals.empty()) return {};
  parts_ = atlas_.graph().Parts();
  look_alike_.reset();
  for (Hypothesis& hypothesis : std::exchange(hypotheses_, {})) {
    if (!Follow(query, hypothesis)) continue;
    const Match& last = hypothesis.matches.back();
    if (Find(query, last.node, last.registration.target_from_source) == nullptr)
      hypotheses_.push_back(std::move(hypothesis));
  }
  for (const Proposal& proposal : proposals) Try(query, proposal);
  AllowForRepeats();
  if (SearchPattern(query)) SearchPattern(query);
  std::vector<std::vector<Match>> accepted = Decide();
  if (hypotheses_.size() > kMostHypotheses) hypotheses_.resize(kMostHypotheses);
  return accepted;
}

}  // namespace cairn
