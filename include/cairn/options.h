#pragma once

#include <optional>
#include <string>

#include "cairn/pose.h"

namespace cairn {

// The defaults serve every sensor. docs/options.md has the range of each option.

// Where classes come from: PointNet++, the scans' own labels, or nowhere.
enum class Semantics { kNetwork, kLabels, kOff };

// What runs the network. LibTorch uses CUDA where it has it, and is slow on a CPU.
enum class Inference { kNative, kLibTorch };

// Point times are used unless it is off. Without them, kAuto finds out whether the scans are
// skewed, and a direction declares a sweep of 0.1 s.
enum class DeskewMode { kAuto, kOff, kClockwise, kCounterclockwise };

// As docs/similarity.md describes them.
enum class PlaceMethod { kBest, kSemanticNdt, kNdt, kWords, kNetVlad };

// kAuto is L2 for one class, and Kullback-Leibler for more.
enum class PlaceDistance { kAuto, kL2, kKl };

struct SensorOptions {
  double min_range_m = 0.5;               // Nearer points are dropped.
  double max_range_m = 100;               // Farther points are dropped, and farther cells unloaded.
  DeskewMode deskew = DeskewMode::kAuto;  // How the motion within a sweep is taken out.
  // Added to every beam's. Empty to measure it while driving.
  std::optional<double> elevation_correction_deg;
  std::optional<Pose> mount;  // base_from_lidar. Empty to take it from the scans.
};

struct MapOptions {
  double cell_m = 1;               // The size of the finest NDT cells.
  double min_node_spacing_m = 5;   // The least travel between nodes.
  double max_node_spacing_m = 15;  // After this, a node is placed, entropy minimum or not.
  double point_voxel_m = 0.2;      // The spacing of the labelled points that each node stores.
};

struct PlaceOptions {
  PlaceMethod method = PlaceMethod::kBest;  // What proposes loops.
  double pool_m = 6;       // A place pools the scans of this much travel; zero for single scans.
  std::string vocabulary;  // A file, for PlaceMethod::kWords.
  std::string weights;     // A file, for PlaceMethod::kNetVlad. Empty for the built-in ones.
  PlaceDistance distance = PlaceDistance::kAuto;  // Between NDT histograms.
};

struct LoopOptions {
  bool enabled = true;       // Without loops, the map drifts as odometry does.
  double min_travel_m = 20;  // Between the two ends of a loop.
  double min_fit = 0.5;      // As a share of the same scan's fit in odometry.
  double min_support = 0.1;  // The same for the information in the least supported direction.
  double min_evidence = 8;   // The natural log of the odds in favour of a loop or a found place.
};

struct Options {
  Semantics semantics = Semantics::kNetwork;  // kOff maps by geometry alone.
  std::string model;      // A model file. Empty for the default; "open" for commercial use.
  std::string class_map;  // For Semantics::kLabels. Empty for SemanticKITTI's ids.
  Inference inference = Inference::kNative;  // For Semantics::kNetwork.
  double min_confidence = 0.7;  // A point whose class is less sure is matched by geometry alone.
  int threads = 0;              // Zero uses every core. Results don't depend on it.
  SensorOptions sensor;
  MapOptions map;
  PlaceOptions places;
  LoopOptions loop;

  // Throws an Error that names the option, its value and the rule that it breaks.
  void Validate() const;
};

}  // namespace cairn
