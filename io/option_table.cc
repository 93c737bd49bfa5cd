#include "io/option_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>

#include "io/number_table.h"
#include "io/pose_files.h"
#include "io/spelling.h"

namespace cairn {
namespace {

Error BrokenRule(std::string_view name, std::string_view value, std::string_view rule) {
  return Error(fmt::format("{} is '{}'; it must be {}", name, value, rule));
}

std::string RangeRule(double least, double most) {
  return fmt::format("a number from {} to {}", least, most);
}

template <class T>
bool SetNumber(T& field, const std::string& text, double least, double most) {
  const std::optional<double> value = ParseNumber(text);
  if (!value || *value < least || *value > most) return false;
  if (std::is_integral_v<T> && *value != std::floor(*value)) return false;
  field = static_cast<T>(*value);
  return true;
}

template <class T>
OptionEntry Number(const char* key, T& field, double least, double most, const char* help) {
  return {key, help, RangeRule(least, most), [&field] { return fmt::to_string(field); },
          [=, &field](const std::string& text) { return SetNumber(field, text, least, most); }};
}

OptionEntry NumberOrAuto(const char* key, std::optional<double>& field, double least, double most,
                         const char* help) {
  return {key, help, "auto, or " + RangeRule(least, most),
          [&field] { return field ? fmt::to_string(*field) : "auto"; },
          [=, &field](const std::string& text) {
            field.reset();
            return Lowercase(text) == "auto" || SetNumber(field.emplace(), text, least, most);
          }};
}

// Where several words mean one value, the first is written.
template <class T>
OptionEntry Choice(const char* key, T& field, const std::vector<std::pair<std::string, T>>& words,
                   const char* help) {
  std::vector<std::string> names;
  names.reserve(words.size());
  for (const auto& word : words) names.push_back(word.first);
  return {key, help, fmt::format("one of {}", fmt::join(names, ", ")),
          [words, &field] {
            const auto found = std::find_if(words.begin(), words.end(),
                                            [&](const auto& word) { return word.second == field; });
            return found == words.end() ? "" : found->first;
          },
          [words, &field](const std::string& text) {
            const auto found = std::find_if(words.begin(), words.end(), [&](const auto& word) {
              return word.first == Lowercase(text);
            });
            if (found != words.end()) field = found->second;
            return found != words.end();
          }};
}

OptionEntry Switch(const char* key, bool& field, const char* help) {
  return Choice(key, field,
                {{"true", true},
                 {"false", false},
                 {"on", true},
                 {"off", false},
                 {"yes", true},
                 {"no", false}},
                help);
}

OptionEntry File(const char* key, std::string& field, const char* help) {
  return {key,
          help,
          "a path",
          [&field] { return field; },
          [&field](const std::string& text) {
            field = text;
            return true;
          },
          true};
}

OptionEntry PoseOrAuto(const char* key, std::optional<Pose>& field, const char* help) {
  return {key, help, fmt::format("auto, or {}", kPoseForms),
          [&field] { return field ? QuaternionRow(*field, ' ') : "auto"; },
          [&field](const std::string& text) {
            field = ParsePose(text);
            return field || Lowercase(text) == "auto";
          }};
}

OptionEntry Find(Options& options, std::string_view key) {
  std::vector<std::string> keys;
  for (const OptionEntry& entry : OptionTable(options)) {
    if (entry.key == Lowercase(std::string(key))) return entry;
    keys.push_back(entry.key);
  }
  throw Error(
      fmt::format("unknown key '{}'{} (`cairn options` lists them)", key, DidYouMean(key, keys)));
}

}  // namespace

std::vector<OptionEntry> OptionTable(Options& options) {
  SensorOptions& sensor = options.sensor;
  MapOptions& map = options.map;
  LoopOptions& loop = options.loop;
  return {
      Choice("semantics", options.semantics,
             {{"network", Semantics::kNetwork},
              {"labels", Semantics::kLabels},
              {"off", Semantics::kOff}},
             "Where classes come from: PointNet++, the input's own labels, or nowhere."),
      File("model", options.model,
           "Empty for the default, open for the one that is free for any use, or one from `cairn "
           "train`."),
      File("class_map", options.class_map,
           "The classes of the input's own labels. Empty for SemanticKITTI's ids."),
      Choice("inference", options.inference,
             {{"native", Inference::kNative}, {"libtorch", Inference::kLibTorch}},
             "What runs the network. libtorch uses CUDA where it has it, and is slow on a CPU."),
      Number("min_confidence", options.min_confidence, 0, 1,
             "A point that the network is less sure of is matched by geometry alone."),
      Number("threads", options.threads, 0, 1024, "0 uses every core. Results don't depend on it."),
      Number("sensor.min_range_m", sensor.min_range_m, 0, 100, "Nearer points are dropped."),
      Number("sensor.max_range_m", sensor.max_range_m, 1, 1000,
             "Farther points are dropped, and farther cells are unloaded."),
      Choice("sensor.deskew", sensor.deskew,
             {{"auto", DeskewMode::kAuto},
              {"off", DeskewMode::kOff},
              {"clockwise", DeskewMode::kClockwise},
              {"counterclockwise", DeskewMode::kCounterclockwise}},
             "Point times are used unless this is off. Without them, auto finds out whether the "
             "scans are skewed; a direction declares a sweep of 0.1 s, which starts at the rear "
             "unless the points are in firing order."),
      NumberOrAuto("sensor.elevation_correction_deg", sensor.elevation_correction_deg, -1, 1,
                   "Added to every beam's elevation. auto measures it while driving."),
      PoseOrAuto("sensor.mount", sensor.mount,
                 "The lidar's pose on a level base, whose first pose is then the map's frame. auto "
                 "takes it from TF, if there is any."),
      Number("map.cell_m", map.cell_m, 0.4, 5, "The size of the finest NDT cells."),
      Number("map.min_node_spacing_m", map.min_node_spacing_m, 0.5, 100,
             "The least travel between nodes."),
      Number("map.max_node_spacing_m", map.max_node_spacing_m, 0.5, 100,
             "After this much travel a node is placed, entropy minimum or not."),
      Number("map.point_voxel_m", map.point_voxel_m, 0.02, 10,
             "The spacing of the labelled points that each node stores."),
      Choice("places.method", options.places.method,
             {{"best", PlaceMethod::kBest},
              {"semantic-ndt", PlaceMethod::kSemanticNdt},
              {"ndt", PlaceMethod::kNdt},
              {"words", PlaceMethod::kWords},
              {"netvlad", PlaceMethod::kNetVlad}},
             "How places are recognised, in `cairn run` and `cairn similarity`."),
      Number("places.pool_m", options.places.pool_m, 0, 30,
             "A place pools the scans of this much travel; 0 describes each scan alone."),
      File("places.vocabulary", options.places.vocabulary,
           "For words: a vocabulary.bin from `cairn similarity`."),
      File("places.weights", options.places.weights,
           "For netvlad: a netvlad.bin from `cairn train`. Empty for the built-in one."),
      Choice(
          "places.distance", options.places.distance,
          {{"auto", PlaceDistance::kAuto}, {"l2", PlaceDistance::kL2}, {"kl", PlaceDistance::kKl}},
          "Between NDT histograms; auto is L2 for one class and Kullback-Leibler for more."),
      Switch("loop.enabled", loop.enabled, "Whether loops are closed."),
      Number("loop.min_travel_m", loop.min_travel_m, 10, 100000,
             "The least travel between the two ends of a loop."),
      Number("loop.min_evidence", loop.min_evidence, 1, 1000,
             "The natural log of the odds that a loop or a found place must have in its favour."),
      Number("loop.min_fit", loop.min_fit, 0, 1,
             "The least fit of a loop, as a share of the same scan's fit in odometry."),
      Number("loop.min_support", loop.min_support, 0, 1,
             "The same for the information on the position, in the least supported direction."),
  };
}

void SetOption(Options& options, std::string_view key, const std::string& value) {
  Options changed = options;
  const OptionEntry entry = Find(changed, key);
  if (!entry.set(value)) throw BrokenRule(entry.key, value, entry.rule);
  options = changed;
}

std::string GetOption(Options options, std::string_view key) { return Find(options, key).get(); }

void CheckRange(std::string_view name, double value, double least, double most) {
  if (!(value >= least && value <= most)) {
    throw BrokenRule(name, fmt::to_string(value), RangeRule(least, most));
  }
}

void Options::Validate() const {
  Options copy = *this;
  for (const OptionEntry& entry : OptionTable(copy)) {
    if (const std::string value = entry.get(); !entry.set(value)) {
      throw BrokenRule(entry.key, value, entry.rule);
    }
  }
  if (sensor.min_range_m >= sensor.max_range_m) {
    throw BrokenRule("sensor.min_range_m", fmt::to_string(sensor.min_range_m),
                     "less than sensor.max_range_m");
  }
  if (map.min_node_spacing_m > map.max_node_spacing_m) {
    throw BrokenRule("map.min_node_spacing_m", fmt::to_string(map.min_node_spacing_m),
                     "at most map.max_node_spacing_m");
  }
}

}  // namespace cairn
