#include "io/spool.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "io/files.h"

namespace cairn {
namespace {

// By the Filesystem Hierarchy Standard, /var/tmp is on a disk. /tmp is often memory.
Path SpoolFolder() {
  return std::getenv("TMPDIR") == nullptr && access("/var/tmp", W_OK) == 0
             ? "/var/tmp"
             : std::filesystem::temp_directory_path();
}

Error SpoolError() {
  return FileError(SpoolFolder(),
                   "cannot hold a temporary file; set TMPDIR to a folder with room: " +
                       std::generic_category().message(errno),
                   Error::Kind::kSystem);
}

}  // namespace

void Spool::Append(const void* data, size_t bytes) {
  if (!file_) file_.reset(std::fopen((TemporaryFolder(SpoolFolder()) / "spool").c_str(), "w+be"));
  errno = ENOSPC;  // What a short write means.
  if (!file_ || pwrite(fileno(file_.get()), data, bytes, static_cast<off_t>(size_)) !=
                    static_cast<ssize_t>(bytes)) {
    throw SpoolError();
  }
  size_ += bytes;
}

void Spool::Read(size_t& offset, void* data, size_t bytes) const {
  if (pread(fileno(file_.get()), data, bytes, static_cast<off_t>(offset)) !=
      static_cast<ssize_t>(bytes)) {
    throw SpoolError();
  }
  offset += bytes;
}

}  // namespace cairn
