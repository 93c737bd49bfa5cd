#include "slam/localizer.h"

#include <algorithm>
#include <utility>

#include "geometry/lie.h"
#include "ndt/alignment.h"

namespace cairn {
namespace {

constexpr int kSure = 2;  // Agreeing matches.
constexpr size_t kLoadedSubmaps = 3;
constexpr double kKeepSubmapM = 14;  // Within this of its node, a submap serves on.
// While lost, every scan is searched for at first, and then every few.
constexpr size_t kEagerScans = 10;
constexpr size_t kSearchEvery = 3;

// A suggested pose, and shifts and rotations around it of about the coarsest level's reach.
std::vector<Pose> Around(const Pose& guess) {
  std::vector<Pose> guesses = {guess};
  for (int axis = 0; axis < 6; ++axis) {
    for (const double sign : {-1, 1}) {
      const double size = axis < 3 ? 2.5 : 12 * kDegree;
      if (axis != 2) guesses.push_back(guess * Exp(sign * size * Vector6d::Unit(axis)));
      if (axis == 5) guesses.push_back(guess * Exp(2.5 * sign * size * Vector6d::Unit(axis)));
    }
  }
  return guesses;
}

}  // namespace

Localizer::Localizer(const Options& options, MapFile file, StageClock& clock)
    : options_(options), clock_(clock), atlas_(std::move(file), options.places.pool_m) {
  if (atlas_.nodes().empty()) throw FileError(atlas_.file().path(), "is an empty map");
}

const GridLevels& Localizer::Load(size_t node) {
  const auto found = std::find_if(loaded_.begin(), loaded_.end(),
                                  [node](const Submap& submap) { return submap.node == node; });
  if (found != loaded_.end()) {
    std::rotate(loaded_.begin(), found, found + 1);
  } else {
    if (loaded_.size() == kLoadedSubmaps) loaded_.pop_back();
    loaded_.push_front({node, atlas_.submaps().Reload(node)});
  }
  return loaded_.front().grids;
}

std::optional<size_t> Localizer::NodeNear(const Pose& map_from_scan) const {
  const auto distance_m = [&](size_t node) {
    return (atlas_.graph().map_from_nodes()[node].translation() - map_from_scan.translation())
        .norm();
  };
  if (agreeing_ >= kSure && distance_m(loaded_.front().node) < kKeepSubmapM) {
    return loaded_.front().node;
  }
  std::optional<size_t> nearest;
  double least_m = kSubmapReachM;
  for (size_t node = 0; node < atlas_.nodes().size(); ++node) {
    if (!atlas_.graph().IsKept(node) || distance_m(node) >= least_m) continue;
    least_m = distance_m(node);
    nearest = node;
  }
  return nearest;
}

std::optional<Pose> Localizer::Follow(const Keyframe& keyframe, const Pose& guess) {
  const std::optional<size_t> node = NodeNear(guess);
  if (!node) return std::nullopt;
  const Pose map_from_submap = atlas_.MapFromOdom(*node);
  SeNdt ndt(keyframe.cells, Load(*node));
  const Registration match = Refine(ndt, map_from_submap.inverse() * guess);
  const Pose found = map_from_submap * match.target_from_source;
  if (!Fits(match, keyframe, options_.loop) || !Agree(found, guess)) return std::nullopt;
  return found;
}

std::optional<Pose> Localizer::Match(const Keyframe& keyframe, size_t node,
                                     std::span<const Pose> guesses) {
  const Pose& map_from_node = atlas_.graph().map_from_nodes()[node];
  std::vector<Pose> in_node;
  for (const Pose& guess : guesses) in_node.push_back(map_from_node.inverse() * guess);
  const std::optional<Registration> match =
      Validate(keyframe, Load(node), atlas_.nodes()[node].odom_from_node, in_node, options_.loop);
  return match ? std::optional(map_from_node * match->target_from_source) : std::nullopt;
}

std::optional<Pose> Localizer::MatchAround(const Keyframe& keyframe,
                                           std::span<const Pose> guesses) {
  const std::optional<size_t> node = NodeNear(guesses.front());
  return node ? Match(keyframe, *node, guesses) : std::nullopt;
}

std::optional<Pose> Localizer::Recognize(const Frame& frame, const Keyframe& keyframe) {
  StagedRecognizer& places = atlas_.places();
  const size_t nodes = atlas_.nodes().size();
  places.Hold(frame.AsPlace());
  places.Commit();
  std::vector<float> row(nodes);
  places.Row(nodes, row);
  for (size_t node = 0; node < nodes; ++node) {
    if (!atlas_.graph().IsKept(node)) row[node] = PlaceIndex::kExcluded;
  }
  const std::vector<PlaceCandidate> candidates = places.Query(nodes, row);
  places.RemoveLast();
  std::optional<Pose> best;
  for (const PlaceCandidate& candidate : candidates) {
    if (candidate.score < places.least_score()) break;
    const Pose guess =
        atlas_.graph().map_from_nodes()[candidate.place] * *candidate.place_from_query;
    if (best && Agree(*best, guess)) continue;
    const std::optional<Pose> match = Match(keyframe, candidate.place, {&guess, 1});
    if (match && best && !Agree(*best, *match)) return std::nullopt;  // Two places look like this.
    if (!best) best = match;
  }
  return best;
}

std::optional<Pose> Localizer::Locate(const Frame& frame) {
  const Keyframe keyframe = frame.AsKeyframe();
  const Pose& odom_from_scan = frame.result.odom_from_scan;
  if (const std::optional<Pose> suggested = std::exchange(suggestion_, {})) {
    map_from_odom_ = *suggested * odom_from_scan.inverse();
    agreeing_ = 0;
    unsure_ = 0;
    if (auto match = MatchAround(keyframe, Around(*suggested))) {
      agreeing_ = kSure;
      return match;
    }
  }
  const bool may_search = unsure_ < kEagerScans || unsure_ % kSearchEvery == 0;
  if (map_from_odom_ && (agreeing_ > 0 || may_search)) {
    const Pose guess = *map_from_odom_ * odom_from_scan;
    std::optional<Pose> match = agreeing_ >= kSure ? Follow(keyframe, guess) : std::nullopt;
    if (!match) match = MatchAround(keyframe, {&guess, 1});
    if (match) {
      agreeing_ = agreeing_ >= kSure || Agree(*match, guess) ? std::min(agreeing_ + 1, kSure) : 1;
      return match;
    }
  }
  // One scan that doesn't fit, as beside a lorry, leaves odometry's word standing for the next.
  agreeing_ = std::max(agreeing_ - 1, 0);
  std::optional<Pose> match = may_search ? Recognize(frame, keyframe) : std::nullopt;
  if (match) agreeing_ = 1;
  return match;
}

void Localizer::Add(Frame& frame) {
  if (frame.is_repeat) return;
  frame.Continue();
  ScanResult& result = frame.result;
  if (frame.starts_piece) {
    agreeing_ = 0;
    unsure_ = 0;
  }
  std::optional<Pose> match;
  if (frame.is_mapped) {
    clock_.Time(Stage::kDescribe, [&] { atlas_.places().Observe(frame.AsPlace()); });
    clock_.Time(Stage::kClose, [&] { match = Locate(frame); });
  }
  if (match) map_from_odom_ = Normalized(*match * result.odom_from_scan.inverse());
  const Pose map_from_odom = map_from_odom_.value_or(Pose::Identity());
  result.map_from_scan = map_from_odom * result.odom_from_scan;
  result.map_covariance = Variances(kSubmapReachM, std::numbers::pi);
  if (match && agreeing_ >= kSure) {
    result.map_covariance = result.covariance + Variances(kSubmapErrorM, kSubmapErrorRad);
    // The scans that were lost until now get their best guess from this one.
    for (; unsure_ > 0; --unsure_) {
      ScanResult& earlier = scans_[scans_.size() - unsure_];
      earlier.map_from_scan = map_from_odom * earlier.odom_from_scan;
    }
  } else {
    if (result.state != TrackingState::kSkipped) result.state = TrackingState::kLost;
    ++unsure_;
  }
  scans_.push_back(result);
}

SlamResult Localizer::Result() const {
  SlamResult result;
  result.scans.assign(scans_.begin(), scans_.end());
  return result;
}

}  // namespace cairn
