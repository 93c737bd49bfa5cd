#pragma once

#include <CLI/App.hpp>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace cairn {

// Parses the command line that `declare` describes, which runs the chosen command, and turns any
// failure into one line on standard error. Returns the exit status: 0, 2 for bad input or usage, 1
// for anything else.
int RunProgram(int argc, const char* const* argv, void (*declare)(CLI::App& app));

// Hands over to `cairn-NAME` beside this program, with the arguments after the first `skipped`.
// What needs a heavy library is a program of its own, so that the rest starts without it.
[[noreturn]] void StartProgram(const std::string& name, std::string_view needs, int skipped = 0);

// Whether the command line has this word.
bool HasFlag(std::string_view flag);

// A block that is given back to the system costs a page fault per 4 kB when it is needed again.
// One that is kept counts as memory in use.
void KeepFreedBlocksUpTo(int bytes);

// A line on standard error, clear of any progress bar. After BeQuiet, only warnings are shown.
void Say(std::string_view message);
void Warn(std::string_view message);
void BeQuiet();

// From now on, SIGINT and SIGTERM only ask the program to finish.
void CatchStopSignals();
bool IsStopRequested();
// Or else: those signals remove these files before they end it.
void RemoveOnStop(std::vector<std::filesystem::path> files);

// One line of JSON on standard output, rounded to four decimals.
void PrintFigures(nlohmann::ordered_json figures);

// A progress bar on standard error, if that is a terminal.
class Progress {
 public:
  Progress(size_t total, std::string unit);
  ~Progress();

  void Show(size_t done, std::string_view remark = "");

 private:
  using Clock = std::chrono::steady_clock;

  size_t total_;
  std::string unit_;
  size_t first_done_ = 0;
  Clock::time_point start_;
  Clock::time_point shown_;
};

}  // namespace cairn
