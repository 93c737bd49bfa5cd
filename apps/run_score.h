// The figures under `reference` in summary.json. Scoring also says the main one.

#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "apps/console.h"
#include "cairn/slam.h"
#include "eval/revisits.h"
#include "eval/trajectory.h"
#include "io/pose_files.h"

namespace cairn {

inline constexpr const char* kAlignmentKey = "map_from_reference";

struct ScoredTrack {
  std::vector<Pose> poses;
  std::vector<TrackingState> states;
};

// map_from_reference, which is kept for the runs that localize in this map. A straight path leaves
// the roll about it free, so points beside and above each pose count too.
inline Pose FitReference(std::span<const Pose> reference, std::span<const Pose> poses) {
  const auto with_axes = [](std::span<const Pose> all) {
    constexpr size_t kMostPoses = 1000;
    std::vector<Pose> tips;
    for (size_t i = 0; i < all.size(); i += all.size() / kMostPoses + 1) {
      for (int axis = 0; axis < 3; ++axis)
        tips.push_back(all[i] * Eigen::Translation3d(Eigen::Vector3d::Unit(axis)));
    }
    return tips;
  };
  return Alignment(with_axes(reference), with_axes(poses)).inverse();
}

inline nlohmann::ordered_json ScoreMapping(std::span<const Pose> poses, std::span<const Loop> loops,
                                           std::span<const Pose> reference,
                                           const Pose& camera_from_lidar) {
  nlohmann::ordered_json figures =
      ScoreTrajectory(Reframed(reference, camera_from_lidar), Reframed(poses, camera_from_lidar));
  figures.update(ScoreLoops(reference, loops));
  Say(fmt::format("Against the reference poses: ATE {:.2f} m.", figures["ate_m"].get<double>()));
  return figures;
}

// What FitReference gave, if the summary beside a map has it.
inline std::optional<Pose> ReadMapFromReference(const Path& map_file) {
  if (map_file.filename() != "map.cairn") return std::nullopt;
  std::ifstream file(Path(map_file).replace_filename("summary.json"));
  const auto summary = nlohmann::ordered_json::parse(file, nullptr, false);
  const auto key = nlohmann::ordered_json::json_pointer("/reference") / kAlignmentKey;
  if (!summary.contains(key) || !summary[key].is_string()) return std::nullopt;
  return ParsePose(summary[key].get<std::string>());
}

// Nothing is fitted to this run, so a wrong place shows. Without `map_from_reference`, the two
// frames are taken to be one.
inline nlohmann::ordered_json ScoreLocalizing(const ScoredTrack& track,
                                              std::span<const Pose> reference,
                                              const std::optional<Pose>& map_from_reference) {
  const Pose into_map = map_from_reference.value_or(Pose::Identity());
  size_t found = 0;
  double squares = 0;
  double worst_m = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    if (track.states[i] == TrackingState::kLost || track.states[i] == TrackingState::kSkipped)
      continue;
    const double error_m =
        (into_map * reference[i].translation() - track.poses[i].translation()).norm();
    ++found;
    squares += error_m * error_m;
    worst_m = std::max(worst_m, error_m);
  }
  nlohmann::ordered_json figures = {{"localized", found}};
  if (found == 0) {
    Say("No scan was localized, so there is no score.");
    return figures;
  }
  const double ate_m = std::sqrt(squares / static_cast<double>(found));
  figures.update({{"ate_m", ate_m}, {"worst_m", worst_m}});
  Say(fmt::format(
      "Against the reference poses, taken to be in {}: ATE {:.2f} m over the {} localized scans, "
      "and {:.2f} m at worst.",
      map_from_reference ? "the frame of the map's own reference" : "the map's frame", ate_m, found,
      worst_m));
  return figures;
}

}  // namespace cairn
