#pragma once

#include <optional>
#include <string>

#include "cairn/pose.h"

namespace cairn {

// docs/options.md says what each option does and what it may be. The defaults serve every sensor.

enum class Semantics { kNetwork, kLabels, kOff };

enum class Inference { kNative, kLibTorch };

enum class DeskewMode { kAuto, kOff, kClockwise, kCounterclockwise };

enum class PlaceMethod { kBest, kSemanticNdt, kNdt, kWords, kNetVlad };

enum class PlaceDistance { kAuto, kL2, kKl };

struct SensorOptions {
  double min_range_m = 0.5;
  double max_range_m = 100;
  DeskewMode deskew = DeskewMode::kAuto;
  std::optional<double> elevation_correction_deg;  // Empty to measure it while driving.
  std::optional<Pose> mount;  // base_from_lidar. Empty to take it from the scans.
};

struct MapOptions {
  double cell_m = 1;
  double min_node_spacing_m = 5;
  double max_node_spacing_m = 15;
  double point_voxel_m = 0.2;
};

struct PlaceOptions {
  PlaceMethod method = PlaceMethod::kBest;
  double pool_m = 6;       // Zero describes each scan alone.
  std::string vocabulary;  // For PlaceMethod::kWords.
  std::string weights;     // For PlaceMethod::kNetVlad. Empty for the built-in ones.
  PlaceDistance distance = PlaceDistance::kAuto;  // Between NDT histograms.
};

struct LoopOptions {
  bool enabled = true;
  double min_travel_m = 20;
  double min_fit = 0.5;
  double min_support = 0.1;
  double min_evidence = 8;
};

struct Options {
  Semantics semantics = Semantics::kNetwork;
  std::string model;      // A model file. Empty for the default; "open" for commercial use.
  std::string class_map;  // For Semantics::kLabels. Empty for SemanticKITTI's ids.
  Inference inference = Inference::kNative;
  double min_confidence = 0.7;
  int threads = 0;  // Zero uses every core. Results don't depend on it.
  SensorOptions sensor;
  MapOptions map;
  PlaceOptions places;
  LoopOptions loop;

  // Throws an Error that names the option, its value and the rule that it breaks.
  void Validate() const;
};

}  // namespace cairn
