#pragma once

#include <CLI/App.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cairn/options.h"
#include "io/sequence.h"

namespace cairn {

// Adds a command whose arguments `declare` binds, and which calls `run` with them.
template <class Arguments, class Declare>
void AddCommand(CLI::App& app, const std::string& name, const std::string& purpose,
                const std::string& example, const Declare& declare, void (*run)(const Arguments&)) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.footer("Example:\n  " + example);
  const auto arguments = std::make_shared<Arguments>();
  declare(command, *arguments);
  command.callback([arguments, run] { run(*arguments); });
}

struct OutputArguments {
  void AddTo(CLI::App& command);

  // Fails at once if the results cannot be written, or would replace earlier ones unasked.
  void Prepare(std::span<const std::string> results) const;

  std::string folder;
  bool overwrite = false;
};

// What every command that reads a recording takes.
struct InputArguments {
  void AddTo(CLI::App& command);
  void AddSemanticsTo(CLI::App& command);

  // The defaults, then the config file, then --set, then the options' own flags.
  Options ReadOptions() const;
  // Fails if the recording has no usable scan.
  Sequence Open(const Options& options) const;

  std::string input;
  std::string scans = ":";
  std::string config;
  std::vector<std::string> settings;
  std::string semantics;
  std::string threads;
};

// Reads a scan. One that is empty or cut short is reported, and has no points.
void ReadOrReport(const Sequence& sequence, size_t index, Scan& scan);

// The reference poses, if there are any. A fault in them is reported, and costs only the score.
std::vector<Pose> ReferenceIfSound(const Sequence& sequence);

}  // namespace cairn
