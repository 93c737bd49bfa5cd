#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cairn {

struct Datagram {
  std::string source;  // Its address, as text.
  uint16_t port = 0;   // That it was sent to.
  std::string payload;
  uint64_t place = 0;  // Of the first of its frames to come.
};

// Gets UDP datagrams out of captured frames, over IPv4 or IPv6, in fragments or whole.
class UdpAssembler {
 public:
  // Throws for a link type of libpcap's that it doesn't know.
  explicit UdpAssembler(int link_type);

  // Returns the datagram that this frame completes, if any. Places must rise.
  std::optional<Datagram> Add(std::string_view frame, uint64_t place);

 private:
  struct Pending {
    uint64_t place = 0;
    std::map<size_t, std::string> pieces = {};  // By offset.
    size_t size = 0;                            // Zero until the last has come.
  };

  size_t link_bytes_ = 0;
  bool may_have_vlan_ = false;
  std::map<std::string, Pending> pending_;  // By source and identification.
};

}  // namespace cairn
