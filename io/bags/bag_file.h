#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/files.h"
#include "io/ros/incoming.h"

namespace cairn {

// One file of a bag, in any container. Threads may read messages at once.
class BagFile {
 public:
  // Where a message is.
  struct Entry {
    uint64_t received_ns = 0;
    uint64_t place = 0;
    uint32_t chunk = 0;
  };

  // Several may have one name.
  struct Channel {
    std::string topic;
    std::string type;
    Encoding encoding = Encoding::kRos1;
    size_t messages = 0;
    std::vector<Entry> entries = {};  // Only if it is of use.

    void Add(const Entry& entry);
  };

  // By the file's first bytes. Errors don't name the file.
  static std::unique_ptr<BagFile> Open(const Path& path);
  virtual ~BagFile() = default;

  virtual const char* container() const = 0;
  // A message, or its first bytes. Reuses the memory of `bytes`.
  virtual void Read(const Entry& entry, size_t most_bytes, std::string& bytes) const = 0;
  // The same, unpacked if rosbag2 has compressed it by itself.
  void ReadUnpacked(const Entry& entry, Encoding encoding, size_t most_bytes,
                    std::string& bytes) const;

  std::map<uint32_t, Channel> channels;
  bool is_whole = true;  // False if it is cut short, or was never closed.
};

std::unique_ptr<BagFile> OpenRos1Bag(const Path& path);
std::unique_ptr<BagFile> OpenMcap(const Path& path);
std::unique_ptr<BagFile> OpenSqliteBag(const Path& path);
std::unique_ptr<BagFile> OpenCapture(const Path& path);

}  // namespace cairn
