#include "io/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>

namespace cairn {
namespace {

namespace fs = std::filesystem;

std::string LastSystemError() { return std::generic_category().message(errno); }

Error WriteError(const Path& path) {
  return FileError(path, "cannot be written: " + LastSystemError(), Error::Kind::kSystem);
}

// Some file systems cannot sync a folder, and say so by EINVAL.
void Sync(const Path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int fault = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  errno = fault;
  if (fault != 0 && fault != EINVAL) throw WriteError(path);
}

// A text that sorts as the name should: whole numbers are padded, a number's fraction is not.
std::string SortKey(const std::string& name) {
  constexpr size_t kDigits = 32;
  constexpr const char* kDigitSet = "0123456789";
  std::string key;
  size_t done = 0;
  for (size_t start = 0; (start = name.find_first_of(kDigitSet, done)) != std::string::npos;) {
    const size_t end = std::min(name.find_first_not_of(kDigitSet, start), name.size());
    const bool fraction = done > 0 && start == done + 1 && name[done] == '.';
    key.append(name, done, start - done);
    if (!fraction && end - start < kDigits) key.append(kDigits - (end - start), '0');
    key.append(name, start, end - start);
    done = end;
  }
  return key.append(name, done);
}

}  // namespace

Error FileError(const Path& path, std::string_view cause, Error::Kind kind) {
  return Error(fmt::format("{}: {}", path.string(), cause), kind);
}

std::ifstream OpenFile(const Path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    throw FileError(path, error ? error.message() : "is not a file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError(path, LastSystemError());
  return file;
}

bool StartsWith(const Path& path, std::string_view magic) {
  std::string start(magic.size(), '\0');
  return OpenFile(path).read(start.data(), std::ssize(start)) && start == magic;
}

std::string ReadFile(const Path& path, size_t max_bytes, std::string content) {
  std::ifstream file = OpenFile(path);
  const size_t size = fs::file_size(path);
  if (size > max_bytes) {
    throw FileError(path, fmt::format("has {} bytes; the limit is {}", size, max_bytes));
  }
  content.resize(size);
  if (!file.read(content.data(), std::ssize(content))) throw FileError(path, LastSystemError());
  return content;
}

Path MapPath(const Path& path) {
  std::error_code error;
  return exists(path / "map.cairn", error) ? path / "map.cairn" : path;
}

void RenameDurably(const Path& from, const Path& to) {
  Sync(from);
  if (std::rename(from.c_str(), to.c_str()) != 0) throw WriteError(to);
  Sync(absolute(to).parent_path());
}

Error AsError(const std::exception& thrown) {
  if (const auto* error = dynamic_cast<const Error*>(&thrown)) return *error;
  return Error(
      dynamic_cast<const std::bad_alloc*>(&thrown) == nullptr
          ? thrown.what()
          : "out of memory; allow the process more, or use fewer threads, thinner scans or "
            "a shorter sensor.max_range_m",
      Error::Kind::kSystem);
}

WholeFile::WholeFile(const Path& path)
    : path_(path), partial_(Path(path) += ".partial"), file_(partial_, std::ios::binary) {
  if (!file_) throw FileError(path, "cannot be written: " + LastSystemError());
}

WholeFile::~WholeFile() { unlink(partial_.c_str()); }

void WholeFile::Write(std::string_view bytes) {
  if (!file_.write(bytes.data(), std::ssize(bytes))) throw WriteError(path_);
}

void WholeFile::Restart(std::string_view header) {
  file_.seekp(0);
  Write(header);
}

void WholeFile::Finish() {
  file_.close();
  if (!file_ || std::rename(partial_.c_str(), path_.c_str()) != 0) throw WriteError(path_);
}

void WriteFile(const Path& path, std::string_view content) {
  WholeFile file(path);
  file.Write(content);
  file.Finish();
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  std::string name = parent / ".cairn-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw WriteError(parent);
  folder_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(folder_, ignored);
}

FolderLock::FolderLock(const Path& folder) {
  DIR* opened = opendir(folder.c_str());
  if (opened == nullptr) return;
  folder_.reset(opened, closedir);
  // A file system without locks cannot be guarded.
  was_taken_ = flock(dirfd(opened), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (was_taken_) folder_.reset();
}

std::vector<Path> ListFiles(const Path& folder, std::initializer_list<const char*> endings) {
  const std::vector<std::string> files = ListFilesAsText(folder, endings);
  return {files.begin(), files.end()};
}

std::vector<std::string> ListFilesAsText(const Path& folder,
                                         std::initializer_list<const char*> endings) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) throw FileError(folder, error.message());
  std::vector<std::pair<std::string, std::string>> found;
  for (const fs::directory_entry& entry : entries) {
    const std::string stem = entry.path().stem();
    const auto has = [&](const char* ending) {
      return strcasecmp(entry.path().extension().c_str(), ending) == 0;
    };
    if (!stem.starts_with('.') && (std::empty(endings) || std::ranges::any_of(endings, has))) {
      found.emplace_back(SortKey(stem), entry.path().native());
    }
  }
  std::sort(found.begin(), found.end());
  std::vector<std::string> paths;
  paths.reserve(found.size());
  for (auto& entry : found) paths.push_back(std::move(entry.second));
  return paths;
}

void PrepareOutput(const Path& folder, std::span<const std::string> results, bool overwrite) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw FileError(folder, "cannot be created: " + error.message());
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    throw FileError(folder, "cannot be written: " + LastSystemError());
  }
  for (const std::string& name : results) {
    if (!overwrite && fs::exists(folder / name, error)) {
      throw FileError(folder / name, "is an earlier result; choose another --out or --overwrite");
    }
  }
}

}  // namespace cairn
