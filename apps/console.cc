#include "apps/console.h"

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <utility>

#include "io/files.h"
#include "io/spelling.h"

namespace cairn {
namespace {

constexpr int kBadInput = 2;
constexpr int kFailure = 1;

std::span<const char* const> command_line;
bool is_quiet = false;
std::atomic<bool> is_stop_requested = false;
std::vector<Path> unfinished_files;

bool OnTerminal() { return !is_quiet && isatty(STDERR_FILENO) != 0; }

void ClearLine() {
  if (OnTerminal()) fmt::print(stderr, "\r\033[K");
}

int Fail(int status, const std::string& message) {
  Warn("cairn: " + message);
  return status;
}

int Fail(const std::exception& thrown) {
  const Error error = AsError(thrown);
  return Fail(error.kind() == Error::Kind::kInput ? kBadInput : kFailure, error.what());
}

// A mistyped word is the likeliest cause of whatever else the parser misses.
std::string UsageMessage(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return fmt::format("{} (see --help)", error.what());
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
  for (const CLI::App* other : command.get_subcommands({})) known.push_back(other->get_name());
  const std::string word = unknown.front().substr(0, unknown.front().find('='));
  return fmt::format("'{}' is not expected{} (see --help)", word, DidYouMean(word, known));
}

void OnStop(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

int RunProgram(int argc, const char* const* argv, void (*declare)(CLI::App& app)) {
  command_line = {argv, static_cast<size_t>(argc)};
  std::signal(SIGXFSZ, SIG_IGN);  // A write past a size limit then fails as on a full disk.
  // A thread of a library, or a destructor, may run out of memory too.
  std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::exception& error) {
      std::_Exit(Fail(error));
    }
    std::abort();
  });
  CLI::App app;
  try {
    declare(app);
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return Fail(kBadInput, UsageMessage(app, error));
  } catch (const std::exception& error) {
    return Fail(error);
  }
}

void StartProgram(const std::string& name, std::string_view needs, int skipped) {
  const Path program = read_symlink(Path("/proc/self/exe")).replace_filename("cairn-" + name);
  std::vector<const char*> words = {program.c_str()};
  words.insert(words.end(), command_line.begin() + 1 + skipped, command_line.end());
  words.push_back(nullptr);
  execv(program.c_str(), const_cast<char* const*>(words.data()));
  throw FileError(
      program,
      fmt::format(
          "cannot be started; it needs {}, and comes with scripts/build or the package cairn-{}",
          needs, name),
      Error::Kind::kSystem);
}

bool HasFlag(std::string_view flag) { return std::ranges::count(command_line, flag) > 0; }

void KeepFreedBlocksUpTo([[maybe_unused]] int bytes) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, bytes);
  mallopt(M_ARENA_MAX, 1);  // What one thread frees, another can use.
  mallopt(M_TRIM_THRESHOLD, 16 * bytes);
#endif
}

void Warn(std::string_view message) {
  ClearLine();
  // Names from files must not steer the terminal.
  std::string line(message);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  fmt::print(stderr, "{}\n", line);
}

void Say(std::string_view message) {
  if (!is_quiet) Warn(message);
}

void BeQuiet() { is_quiet = true; }

void CatchStopSignals() {
  OnStop([](int /*signal*/) { is_stop_requested = true; });
}

bool IsStopRequested() { return is_stop_requested; }

void RemoveOnStop(std::vector<Path> files) {
  unfinished_files = std::move(files);
  OnStop([](int signal) {
    for (const Path& file : unfinished_files) unlink(file.c_str());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
}

void PrintFigures(nlohmann::ordered_json figures) {
  for (nlohmann::ordered_json& figure : figures) {
    if (figure.is_number_float()) figure = std::round(figure.get<double>() * 1e4) / 1e4;
  }
  fmt::print("{}\n", figures.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

Progress::Progress(size_t total, std::string unit) : total_(total), unit_(std::move(unit)) {}

Progress::~Progress() { ClearLine(); }

void Progress::Show(size_t done, std::string_view remark) {
  const Clock::time_point now = Clock::now();
  if (start_ == Clock::time_point()) {
    start_ = shown_ = now;
    first_done_ = done;
  }
  if (now - shown_ < std::chrono::milliseconds(100) || !OnTerminal()) return;
  shown_ = now;
  constexpr size_t kWidth = 24;
  const double rate =
      static_cast<double>(done - first_done_) / std::chrono::duration<double>(now - start_).count();
  fmt::print(stderr, "\r[{:<{}}] {}/{} {}, {:.0f}/s, {:.0f} s left {}\033[K",
             std::string(kWidth * done / total_, '#'), kWidth, done, total_, unit_, rate,
             static_cast<double>(total_ - done) / rate, remark);
}

}  // namespace cairn
