#include "descriptors/staged_recognizer.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "descriptors/birds_eye.h"
#include "descriptors/kernels.h"

namespace cairn {
namespace {

constexpr size_t kMatches = 3;

// A match farther off shows the same things, but from another place.
constexpr float kSamePlaceM = 6;
constexpr float kOtherPlaceM = 10;

struct Hypothesis {
  size_t place = 0;
  float yaw_rad = 0;
  BirdsEye::Overlay overlay;
};

void KeepBest(std::vector<Hypothesis>& hypotheses, size_t count) {
  std::stable_sort(hypotheses.begin(), hypotheses.end(),
                   [](const auto& a, const auto& b) { return a.overlay.score > b.overlay.score; });
  hypotheses.resize(std::min(count, hypotheses.size()));
}

BirdsEye::Overlay Discounted(BirdsEye::Overlay overlay) {
  const float distance_m = overlay.query_from_place.translation().norm();
  overlay.score *= std::clamp((kOtherPlaceM - distance_m) / (kOtherPlaceM - kSamePlaceM), 0.F, 1.F);
  return overlay;
}

Pose PlaceFromQuery(const Landmarks& place, const Landmarks& query,
                    const BirdsEye::Overlay& overlay) {
  const Eigen::Isometry2f flat = overlay.query_from_place.inverse();
  Eigen::Isometry3f level = Eigen::Isometry3f::Identity();
  level.linear().topLeftCorner<2, 2>() = flat.linear();
  level.translation().head<2>() = flat.translation();
  return (place.level_from_scan.conjugate() * level * query.level_from_scan).cast<double>();
}

}  // namespace

void StagedRecognizer::Hold(const PlaceView& /*view*/) { pending_ = pool_.Current(); }

void StagedRecognizer::Commit() { Add(std::exchange(pending_, {})); }

void StagedRecognizer::Add(const PlaceView& view) {
  LandmarkPool alone(0);
  alone.Observe(view);
  Add(alone.Current());
}

void StagedRecognizer::Add(Landmarks landmarks) {
  const ProjectionHistogram histogram(landmarks.all, keys_.emplace_back());
  places_.push_back({std::move(landmarks), histogram});
}

void StagedRecognizer::RemoveLast() {
  places_.pop_back();
  keys_.pop_back();
}

float StagedRecognizer::least_score() const { return 0.08F; }

void StagedRecognizer::Row(size_t query, std::span<float> row) const {
  kernels::Dots(keys_[query], keys_.front().data(), ProjectionHistogram::kKeySize, row);
}

std::vector<PlaceCandidate> StagedRecognizer::Query(size_t query,
                                                    std::span<const float> row) const {
  const Place& own = places_[query];
  const ProjectionHistogram::Aligner aligner(own.histogram);
  std::vector<Hypothesis> hypotheses;
  for (const PlaceCandidate& candidate : TopOf(row, breadth_.places)) {
    for (const auto& [likeness, yaw_rad] : aligner.Align(places_[candidate.place].histogram)) {
      hypotheses.push_back({candidate.place, yaw_rad, {likeness}});
    }
  }
  if (hypotheses.empty()) return {};
  KeepBest(hypotheses, breadth_.rotations);

  const BirdsEye birds_eye(own.landmarks.all);
  for (Hypothesis& hypothesis : hypotheses) {
    const std::vector<Landmark>& landmarks = places_[hypothesis.place].landmarks.all;
    const BirdsEye::Overlay ahead = birds_eye.Search(landmarks, hypothesis.yaw_rad);
    const BirdsEye::Overlay reversed =
        birds_eye.Search(landmarks, hypothesis.yaw_rad + std::numbers::pi_v<float>);
    hypothesis.overlay = Discounted(ahead.score >= reversed.score ? ahead : reversed);
  }
  KeepBest(hypotheses, breadth_.checks);

  for (Hypothesis& hypothesis : hypotheses) {
    hypothesis.overlay = Discounted(birds_eye.Check(places_[hypothesis.place].landmarks.all,
                                                    hypothesis.overlay.query_from_place));
  }
  KeepBest(hypotheses, kMatches);
  std::vector<PlaceCandidate> matches;
  matches.reserve(hypotheses.size());
  for (const auto& [place, yaw_rad, overlay] : hypotheses) {
    matches.push_back({place, overlay.score,
                       PlaceFromQuery(places_[place].landmarks, own.landmarks, overlay), true});
  }
  return matches;
}

}  // namespace cairn
