#include "eval/revisits.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "eval/trajectory.h"
#include "ndt/lie.h"

namespace cairn {
namespace {

constexpr double kRevisitM = 5;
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

}  // namespace cairn
