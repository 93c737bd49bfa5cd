#pragma once

#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>

#include "apps/arguments.h"
#include "cairn/slam.h"

namespace cairn {

// The folder of one run's results.
class RunOutput {
 public:
  // What a run does with the maps that it is given, if any.
  enum class Use { kMake, kExtend, kLocalize };

  // Checks the folder.
  RunOutput(std::string command, const OutputArguments& arguments, std::vector<Path> maps, Use use);

  const Path& folder() const { return folder_; }
  Path map_file() const { return folder_ / "map.cairn"; }

  // Clears the results that --overwrite gives up, unless `start` throws.
  void Begin(const Options& options, const std::function<void()>& start) const;

  // What a run has beside its result.
  struct Context {
    std::string input;
    Pose camera_from_lidar = Pose::Identity();
    std::span<const Pose> reference = {};
    const Recording* recording = nullptr;
    nlohmann::ordered_json figures = nlohmann::ordered_json::object();  // For the summary.
    int threads = 1;  // For the report. As Options::threads.
  };

  // Writes all files but the map, and says what happened. With reference poses, scores the run too.
  void Write(const SlamResult& result, const Context& context) const;
  // The same for what `slam` finishes with, a scan at a time.
  void Finish(Slam& slam, const Context& context) const;

 private:
  class ScanFiles;

  void Conclude(ScanFiles& scans, const SlamResult& result, const Context& context) const;
  bool makes_map() const { return use_ != Use::kLocalize; }

  std::string command_;
  Path folder_;
  std::vector<Path> maps_;
  Use use_;
  std::vector<std::string> results_;
  std::optional<Pose> map_from_reference_;  // When localizing.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Makes a new map, goes on in a copy of `extend`, or localizes in `map`.
struct SlamArguments {
  RunOutput MakeOutput(const std::string& command) const;
  Slam Start(const Options& options, const RunOutput& run_output) const;

  OutputArguments output;
  std::string extend = {};
  std::string map = {};
  std::string start = {};
};

}  // namespace cairn
