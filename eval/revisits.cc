#include "eval/revisits.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "eval/trajectory.h"
#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kRevisitM = 5;
constexpr double kRightM = 10;
constexpr double kTravelM = 100;
constexpr double kFalseLoopM =
    3;  // Loose, because references disagree with themselves at revisits.
constexpr double kFalseLoopRad = 10 * kDegree;
constexpr double kStretchGapM = 25;
constexpr double kLeastStretchM = 20;  // Shorter ones are crossings.

void CheckScans(size_t query, size_t match, size_t scans) {
  if (std::max(query, match) >= scans) {
    throw Error(fmt::format("names scan {}, but there are {}", std::max(query, match), scans));
  }
}

}  // namespace

std::vector<bool> FindRevisits(std::span<const Pose> reference) {
  const std::vector<double> path_m = Travelled(reference);
  std::vector<bool> is_revisit(reference.size(), false);
  for (size_t i = 0; i < reference.size(); ++i) {
    for (size_t j = 0; !is_revisit[i] && path_m[j] <= path_m[i] - kTravelM;) {
      const double gap_m = (reference[i].translation() - reference[j].translation()).norm();
      is_revisit[i] = gap_m < kRevisitM;
      // No scan within that much more path can be near enough.
      j = std::lower_bound(&path_m[j + 1], &path_m[i], path_m[j] + gap_m - kRevisitM) -
          path_m.data();
    }
  }
  return is_revisit;
}

nlohmann::ordered_json ScoreLoops(std::span<const Pose> reference, std::span<const Loop> loops) {
  const std::vector<double> path_m = Travelled(reference);
  std::vector<double> closed_at_m;
  int wrong = 0;
  for (const Loop& loop : loops) {
    CheckScans(loop.query, loop.match, reference.size());
    const Pose error =
        reference[loop.query].inverse() * reference[loop.match] * loop.match_from_query;
    if (error.translation().norm() > kFalseLoopM || AngleOf(error) > kFalseLoopRad) {
      ++wrong;
    } else if (path_m[loop.query] - path_m[loop.match] > kTravelM / 2) {
      closed_at_m.push_back(path_m[loop.query]);
    }
  }
  std::vector<std::pair<double, double>> stretches;
  const std::vector<bool> is_revisit = FindRevisits(reference);
  for (size_t i = 0; i < reference.size(); ++i) {
    if (!is_revisit[i]) continue;
    if (stretches.empty() || path_m[i] - stretches.back().second > kStretchGapM) {
      stretches.emplace_back(path_m[i], path_m[i]);
    }
    stretches.back().second = path_m[i];
  }
  std::erase_if(stretches,
                [](const auto& span) { return span.second - span.first < kLeastStretchM; });
  const auto closed = std::count_if(stretches.begin(), stretches.end(), [&](const auto& span) {
    return std::any_of(closed_at_m.begin(), closed_at_m.end(), [&](double at_m) {
      return at_m >= span.first - kStretchGapM && at_m <= span.second + kStretchGapM;
    });
  });
  return {{"accepted", loops.size()},
          {"false", wrong},
          {"stretches", stretches.size()},
          {"stretches_closed", closed}};
}

std::optional<PlaceScores> ScorePlaces(std::span<const Pose> reference,
                                       std::span<const ScanMatch> matches, size_t stride) {
  const std::vector<double> path_m = Travelled(reference);
  const std::vector<bool> is_revisit = FindRevisits(reference);
  PlaceScores scores;
  for (size_t i = 0; i < reference.size(); i += stride) scores.revisits += is_revisit[i] ? 1 : 0;
  if (scores.revisits == 0) return std::nullopt;
  std::map<size_t, ScanMatch> best;
  for (const ScanMatch& match : matches) {
    CheckScans(match.query, match.match, reference.size());
    if (path_m[match.query] - path_m[match.match] <= kTravelM / 2) continue;
    ScanMatch& kept = best.try_emplace(match.query, match).first->second;
    if (match.score > kept.score) kept = match;
  }
  std::vector<std::pair<double, bool>> answers;
  for (const auto& [query, match] : best) {
    const bool near =
        (reference[query].translation() - reference[match.match].translation()).norm() < kRightM;
    if (is_revisit[query] || !near) answers.emplace_back(-match.score, near);
  }
  std::sort(answers.begin(), answers.end());  // Wrong answers win ties.
  double right = 0;
  for (const auto& [negated, near] : answers) {
    right += near ? 1 : 0;
    scores.curve.emplace_back(right / scores.revisits, right / (scores.curve.size() + 1));
  }
  return scores;
}

nlohmann::ordered_json PlaceScores::Figures() const {
  double max_f1 = 0;
  double flawless_recall = 0;
  for (const Eigen::Vector2d& point : curve) {
    max_f1 = std::max(max_f1, 2 * point.prod() / std::max(point.sum(), 1e-12));
    if (point.y() == 1) flawless_recall = point.x();
  }
  return {{"revisits", revisits},
          {"max_f1", max_f1},
          {"recall_at_full_precision", flawless_recall},
          {"recall_at_1", curve.empty() ? 0 : curve.back().x()}};
}

}  // namespace cairn
