#pragma once

#include <CLI/App.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cairn/options.h"
#include "cairn/recording.h"
#include "io/files.h"

namespace cairn {

// Gives a command its help, which opens with the example, and --quiet.
CLI::App& Introduce(CLI::App& command, const std::string& purpose, const std::string& example);

// Adds a command whose arguments `declare` binds, and which calls `run` with them.
template <class Arguments, class Declare>
void AddCommand(CLI::App& app, const std::string& name, const std::string& purpose,
                const std::string& example, const Declare& declare, void (*run)(const Arguments&)) {
  CLI::App& command = Introduce(*app.add_subcommand(name), purpose, example);
  const auto arguments = std::make_shared<Arguments>();
  declare(command, *arguments);
  command.callback([arguments, run] { run(*arguments); });
}

struct OutputArguments {
  void AddTo(CLI::App& command);

  // Fails at once if the results cannot be written, would replace earlier ones unasked, or if
  // another command has the folder. This one has it until it ends.
  void Prepare(std::span<const std::string> results) const;

  std::string folder;
  bool overwrite = false;
};

struct OptionArguments {
  void AddOptionsTo(CLI::App& command);
  void AddSemanticsTo(CLI::App& command);

  // The defaults, then the config file, then --set, then the options' own flags.
  Options ReadOptions() const;

  std::string config;
  std::vector<std::string> settings;
  std::string semantics;
  std::string threads;
};

// What every command that reads a recording takes.
struct InputArguments : OptionArguments {
  void AddTo(CLI::App& command);

  // Says what is wrong with the recording. Fails if it has no usable scan.
  std::unique_ptr<Recording> Open(const Options& options) const;

  std::string input;
  std::string scans = ":";
  RecordingOptions recording;
};

void AddMapArgument(CLI::App& command, std::string& map);
// Those of the map's own run, unless there is a --config.
Options OptionsFor(const Path& map, OptionArguments arguments);
std::optional<Eigen::AlignedBox3d> ParseRegion(const std::optional<std::string>& text);

// The pose of --start.
Pose ParseStart(const std::string& text);

// Reads a scan. One that is empty or damaged is reported, and has only the points that are sound.
void ReadOrReport(const Recording& recording, size_t index, Scan& scan);

// The reference poses, if there are any. A fault in them is reported, and costs only the score.
std::vector<Pose> ReferenceIfReadable(const Recording& recording);

}  // namespace cairn
