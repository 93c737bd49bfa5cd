#include "slam/localizer.h"

#include <algorithm>
#include <utility>

#include "graph/earth.h"
#include "slam/drift.h"

namespace cairn {
namespace {

constexpr double kKeepSubmapM = 10;  // Within this of its node, a submap serves on.
// While lost, every scan is searched for at first, and then every few.
constexpr size_t kEagerScans = 10;
constexpr size_t kSearchEvery = 3;
constexpr double kFreshFixS = 3;
constexpr size_t kLongestShortlist = 1000;
// How well someone who points at a map knows the pose.
constexpr double kSuggestionM = 1.5;
constexpr double kSuggestionRad = 10 * kDegree;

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
    : options_(options),
      clock_(clock),
      atlas_(std::move(file), options.places.pool_m),
      places_(options, atlas_),
      search_(options.loop, atlas_),
      earth_(atlas_.graph().FitToEarth()) {
  if (atlas_.nodes().empty()) throw FileError(atlas_.file().path(), "is an empty map");
  // The map may be another sensor's, and the view narrower. The right place then ranks lower.
  atlas_.places().set_breadth(
      {.places = std::clamp(atlas_.nodes().size() / 5, StagedRecognizer::Breadth().places,
                            kLongestShortlist),
       .rotations = 200,
       .checks = 20});
}

std::optional<double> Localizer::Follow(const Keyframe& keyframe, const Pose& odom_from_scan) {
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  const Pose predicted = belief_->map_from_odom * odom_from_scan;
  if ((poses[*node_].translation() - predicted.translation()).norm() > kKeepSubmapM)
    node_ = atlas_.NodeNear(predicted, kSubmapReachM);
  if (!node_) return std::nullopt;
  const Submap& submap = search_.Load(*node_);
  const Pose guess = poses[*node_].inverse() * predicted;
  const Registration match = RefineIn(keyframe, submap, guess);
  Evidence evidence;
  evidence.Add(keyframe, odom_from_scan, submap, match);
  const Vector6d innovation = Log(guess.inverse() * match.target_from_source);
  const Relation expected{guess, belief_->covariance + match.covariance, 0, true};
  const bool is_in_gate = std::isfinite(expected.LogPrior(innovation, 0));
  const double level = options_.loop.min_evidence;
  agreement_ = std::min(agreement_ + (is_in_gate ? evidence.Agreement() : -level), 2 * level);
  distinctness_ = std::clamp(distinctness_ + evidence.Distinctness(), -level, level);
  // What earlier scans have shown says nothing for one that disagrees.
  if (evidence.Agreement() < 0) distinctness_ = std::min(distinctness_, 0.0);
  if (agreement_ <= 0) node_.reset();
  if (!is_in_gate || !node_) return std::nullopt;
  const Matrix6d gain = belief_->covariance * InverseOf(expected.covariance);
  belief_->map_from_odom =
      Normalized(predicted * Exp(gain * innovation) * odom_from_scan.inverse());
  belief_->covariance = gain * match.covariance;
  return evidence.Agreement();
}

bool Localizer::Coast(const Keyframe& keyframe, const Pose& odom_from_scan,
                      const Course::Outlook& outlook) {
  const std::optional<size_t> node =
      atlas_.NodeNear(outlook.expected.other_from_own, kSubmapReachM);
  if (!node) return false;
  const Pose& map_from_node = atlas_.graph().map_from_nodes()[*node];
  std::vector<Pose> guesses = outlook.guesses;
  if (const Pose by_odometry = belief_->map_from_odom * odom_from_scan; outlook.Allows(by_odometry))
    guesses.push_back(by_odometry);
  for (Pose& guess : guesses) guess = map_from_node.inverse() * guess;
  const Submap& submap = search_.Load(*node);
  const Registration match = RegisterIn(keyframe, submap, guesses);
  const Pose map_from_scan = map_from_node * match.target_from_source;
  Evidence evidence;
  evidence.Add(keyframe, odom_from_scan, submap, match);
  if (!outlook.Allows(map_from_scan) || evidence.Agreement() <= 0) return false;
  node_ = node;
  belief_ = {Normalized(map_from_scan * odom_from_scan.inverse()), match.covariance};
  doubt_ += outlook.expected.covariance;
  agreement_ = std::min(evidence.Agreement(), 2 * options_.loop.min_evidence);
  return true;
}

bool Localizer::Search(const Frame& frame, const Keyframe& keyframe, bool is_suggested) {
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  const Pose& odom_from_scan = frame.result.odom_from_scan;
  const Pose predicted = belief_ ? belief_->map_from_odom * odom_from_scan : Pose::Identity();
  std::optional<Eigen::Vector3d> here;
  if (earth_.fixes_used > 0 && fix_ && std::abs(frame.result.time_s - fix_->time_s) < kFreshFixS)
    here = InEarth(*fix_);
  Beliefs beliefs(poses.size());
  for (size_t node = 0; node < poses.size(); ++node) {
    if (!atlas_.graph().IsKept(node)) continue;
    if (here && earth_.earth_from_map[node] &&
        !MayBeNear(*here, *earth_.earth_from_map[node] * poses[node].translation(),
                   fix_->sigma_m)) {
      continue;
    }
    // The sensor may have been carried off, so no belief counts as measured.
    beliefs[node] =
        belief_ ? Relation{poses[node].inverse() * predicted, belief_->covariance + doubt_, 0}
                : Relation();
  }
  std::vector<Proposal> proposals;
  // A suggestion is tried by itself first. Nothing else can tell exact repeats apart.
  if (frame.is_mapped && !is_suggested) proposals = places_.Propose(frame.AsPlace(), beliefs);
  if (const auto node = belief_ ? atlas_.NodeNear(predicted, kSubmapReachM) : std::nullopt) {
    const Pose& guess = beliefs[*node]->other_from_own;
    proposals.push_back({*node, is_suggested ? Around(guess) : std::vector{guess}, false, {}});
  }
  const auto accepted = search_.Add({frame.index, keyframe, odom_from_scan, beliefs}, proposals);
  if (accepted.size() != 1) return false;
  const PlaceSearch::Match& match = accepted.front().back();
  node_ = match.node;
  belief_ = {Normalized(poses[match.node] * match.registration.target_from_source *
                        odom_from_scan.inverse()),
             match.registration.covariance};
  agreement_ = 2 * options_.loop.min_evidence;
  distinctness_ = options_.loop.min_evidence;
  doubt_.setZero();
  return true;
}

TrackingState Localizer::Locate(const Frame& frame) {
  const Keyframe keyframe = frame.AsKeyframe();
  const Pose& odom_from_scan = frame.result.odom_from_scan;
  if (suggestion_ && !frame.is_repeat) suggested_[frame.index] = *std::exchange(suggestion_, {});
  const bool suggested = suggested_.contains(frame.index);
  if (suggested) {
    belief_ = {suggested_[frame.index] * odom_from_scan.inverse(),
               Variances(kSuggestionM, kSuggestionRad)};
    course_ = {};
    doubt_.setZero();
  }
  // The odom pose of a lost scan is a guess, which neither follows from the last nor leads to the
  // next.
  const bool is_lost = frame.result.state == TrackingState::kLost;
  if (suggested || frame.starts_piece || is_lost || last_.state == TrackingState::kLost) {
    node_.reset();
    search_.Clear();
    searches_ = 0;
  }
  // After an uncertain step, the place must be told from its like anew.
  if (frame.result.state == TrackingState::kDegenerate) distinctness_ = -options_.loop.min_evidence;
  const std::optional<double> agreement = node_ ? Follow(keyframe, odom_from_scan) : std::nullopt;
  const bool is_told_apart = agreement && distinctness_ > 0 && doubt_.isZero(0);
  const bool is_step_sure =
      frame.result.state == TrackingState::kTracking && last_.state != TrackingState::kLost;
  bool agrees = agreement > 0;
  if (!is_told_apart && !is_step_sure) {
    const std::optional<Course::Outlook> outlook = course_.At(frame.result.time_s);
    if (outlook && !(agrees && outlook->Allows(belief_->map_from_odom * odom_from_scan)))
      agrees = Coast(keyframe, odom_from_scan, *outlook);
  }
  const bool may_search = searches_ < kEagerScans || searches_ % kSearchEvery == 0;
  const bool is_found = is_told_apart || (may_search && Search(frame, keyframe, suggested));
  if (is_found || agrees) course_.Add(belief_->map_from_odom * odom_from_scan, frame.result.time_s);
  if (is_found) {
    search_.Clear();
    searches_ = 0;
    return TrackingState::kTracking;
  }
  ++searches_;
  // A scan that disagrees is borne only where odometry vouches for its pose.
  const bool is_borne = agreement && (is_step_sure || *agreement >= 0);
  return agrees || is_borne ? TrackingState::kDegenerate : TrackingState::kLost;
}

void Localizer::StartAnew() {
  belief_.reset();
  course_ = {};
  doubt_.setZero();
  node_.reset();
  fix_.reset();
  last_ = {};
  scans_ = {};
  hindsight_.clear();
}

void Localizer::Add(Frame& frame) {
  if (frame.index == 0) StartAnew();
  ScanResult& result = frame.result;
  if (belief_) {
    belief_->covariance = Drifted(belief_->covariance, last_, frame);
    // Errors of the step that don't add up to drift still part the prediction from the map.
    if (result.state == TrackingState::kTracking) belief_->covariance += result.covariance;
  }
  if (!frame.downsampled.fixes.empty()) fix_ = frame.downsampled.fixes.back();
  if (frame.starts_piece) unsure_ = 0;
  TrackingState state = TrackingState::kLost;
  if (frame.is_mapped) clock_.Time(Stage::kDescribe, [&] { places_.Observe(frame.AsPlace()); });
  // A scan that odometry has lost may fit the map all the same.
  if (result.state != TrackingState::kSkipped)
    clock_.Time(Stage::kClose, [&] { state = Locate(frame); });
  last_ = result;
  result.map_from_scan =
      belief_ ? belief_->map_from_odom * result.odom_from_scan : result.odom_from_scan;
  if (state == TrackingState::kLost) {
    result.map_covariance = Variances(kSubmapReachM, std::numbers::pi);
    ++unsure_;
  } else {
    result.map_covariance = belief_->covariance + doubt_ + SubmapError();
    if (const size_t unsure = std::exchange(unsure_, 0); unsure > 0)
      hindsight_.push_back({scans_.size() - unsure, scans_.size(), belief_->map_from_odom});
  }
  // What odometry leaves free, the map has not measured either.
  const bool stands = result.state == TrackingState::kSkipped ||
                      (result.state == TrackingState::kDegenerate && result.free_axes.any() &&
                       state != TrackingState::kLost);
  if (!stands) result.state = state;
  if (node_ && earth_.fixes_used > 0 && earth_.earth_from_map[*node_])
    result.geodetic = Geodetic(*earth_.earth_from_map[*node_] * result.map_from_scan.translation());
  scans_.Add(result);
}

SlamResult Localizer::Result(const Slam::Sink& sink) const {
  SlamResult result;
  auto later = hindsight_.begin();
  result.scans = scans_.Read(0, sink, [&](size_t index, ScanResult& scan) {
    if (later != hindsight_.end() && index == later->end) ++later;
    if (later != hindsight_.end() && index >= later->first)
      scan.map_from_scan = later->map_from_odom * scan.odom_from_scan;
  });
  return result;
}

}  // namespace cairn
