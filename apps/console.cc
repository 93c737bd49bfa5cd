#include "apps/console.h"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "io/files.h"

namespace cairn {
namespace {

constexpr int kBadInput = 2;
constexpr int kFailure = 1;

std::span<const char* const> command_line;

bool OnTerminal() { return isatty(STDERR_FILENO) != 0; }

void ClearLine() {
  if (OnTerminal()) fmt::print(stderr, "\r\033[K");
}

int Fail(int status, std::string message) {
  std::replace(message.begin(), message.end(), '\n', ' ');
  Say("cairn: " + message);
  return status;
}

}  // namespace

int RunProgram(int argc, const char* const* argv, void (*declare)(CLI::App& app)) {
  command_line = {argv, static_cast<size_t>(argc)};
  CLI::App app;
  try {
    declare(app);
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return Fail(kBadInput, fmt::format("{} (see --help)", error.what()));
  } catch (const Error& error) {
    return Fail(error.kind() == Error::Kind::kInput ? kBadInput : kFailure, error.what());
  } catch (const std::exception& error) {
    return Fail(kFailure, error.what());
  }
}

void StartProgram(const std::string& name, std::string_view needs, int skipped) {
  const Path program = read_symlink(Path("/proc/self/exe")).replace_filename("cairn-" + name);
  std::vector<const char*> words = {program.c_str()};
  words.insert(words.end(), command_line.begin() + 1 + skipped, command_line.end());
  words.push_back(nullptr);
  execv(program.c_str(), const_cast<char* const*>(words.data()));
  throw FileError(program,
                  fmt::format("cannot be started; it needs {}, and scripts/build builds it", needs),
                  Error::Kind::kSystem);
}

void KeepFreedBlocksUpTo([[maybe_unused]] int bytes) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, bytes);
  mallopt(M_TRIM_THRESHOLD, 16 * bytes);
#endif
}

void Say(std::string_view message) {
  ClearLine();
  fmt::print(stderr, "{}\n", message);
}

void PrintFigures(nlohmann::ordered_json figures) {
  for (nlohmann::ordered_json& figure : figures) {
    if (figure.is_number_float()) figure = std::round(figure.get<double>() * 1e4) / 1e4;
  }
  fmt::print("{}\n", figures.dump());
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
