#include "io/packets/udp.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <pcap/dlt.h>

#include <algorithm>

#include "io/ros/wire.h"

namespace cairn {
namespace {

constexpr char kUdp = 17;
constexpr size_t kUdpHeaderBytes = 8;

uint16_t BigEndian16(std::string_view bytes, size_t offset) {
  return ByteSwapped(LittleEndian<uint16_t>(bytes, offset));
}

struct IpFragment {
  std::string_view source;
  std::string_view identification;
  size_t offset = 0;
  bool is_last = true;
  std::string_view bytes;
};

// RFC 791.
std::optional<IpFragment> UdpInIp4(std::string_view packet) {
  if (packet.size() < 20 || packet[9] != kUdp) return std::nullopt;
  const size_t header = size_t{4} * (packet[0] & 15);
  const size_t size = BigEndian16(packet, 2);
  if (size > packet.size() || header > size) return std::nullopt;
  const uint16_t place = BigEndian16(packet, 6);
  return IpFragment{packet.substr(12, 4), packet.substr(4, 2), size_t{8} * (place & 0x1FFF),
                    (place & 0x2000) == 0, packet.substr(header, size - header)};
}

// RFC 8200.
std::optional<IpFragment> UdpInIp6(std::string_view packet) {
  constexpr size_t kHeader = 40;
  constexpr char kFragmentHeader = 44;
  if (packet.size() < kHeader || kHeader + BigEndian16(packet, 4) > packet.size())
    return std::nullopt;
  const std::string_view rest = packet.substr(kHeader, BigEndian16(packet, 4));
  if (packet[6] == kUdp) return IpFragment{packet.substr(8, 16), {}, 0, true, rest};
  if (packet[6] != kFragmentHeader || rest.size() < 8 || rest[0] != kUdp) return std::nullopt;
  const uint16_t place = BigEndian16(rest, 2);
  return IpFragment{packet.substr(8, 16), rest.substr(4, 4), place & 0xFFF8U, (place & 1) == 0,
                    rest.substr(8)};
}

std::optional<Datagram> DatagramOf(std::string_view source, std::string_view udp, uint64_t place) {
  if (udp.size() < kUdpHeaderBytes) return std::nullopt;
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(source.size() == 4 ? AF_INET : AF_INET6, source.data(), text.data(), text.size());
  return Datagram{text.data(), BigEndian16(udp, 2), std::string(udp.substr(kUdpHeaderBytes)),
                  place};
}

}  // namespace

UdpAssembler::UdpAssembler(int link_type) : may_have_vlan_(link_type == DLT_EN10MB) {
  const std::map<int, size_t> header_bytes = {
      {DLT_NULL, 4}, {DLT_EN10MB, 14}, {DLT_RAW, 0}, {DLT_LINUX_SLL, 16}, {DLT_LINUX_SLL2, 20}};
  if (!header_bytes.contains(link_type))
    throw Error(fmt::format("is a capture of link type {}; it must be of Ethernet", link_type));
  link_bytes_ = header_bytes.at(link_type);
}

std::optional<Datagram> UdpAssembler::Add(std::string_view frame, uint64_t place) {
  constexpr size_t kMostPending = 16;
  const bool has_vlan = may_have_vlan_ && frame.size() > 14 && BigEndian16(frame, 12) == 0x8100;
  const std::string_view packet =
      frame.substr(std::min(frame.size(), link_bytes_ + (has_vlan ? 4 : 0)));
  const int version = packet.empty() ? 0 : static_cast<uint8_t>(packet[0]) >> 4;
  const std::optional<IpFragment> fragment = version == 4   ? UdpInIp4(packet)
                                             : version == 6 ? UdpInIp6(packet)
                                                            : std::nullopt;
  if (!fragment) return std::nullopt;
  if (fragment->offset == 0 && fragment->is_last)
    return DatagramOf(fragment->source, fragment->bytes, place);

  const std::string key = std::string(fragment->source).append(fragment->identification);
  if (pending_.size() >= kMostPending && !pending_.contains(key))
    pending_.erase(std::ranges::min_element(pending_, {},
                                            [](const auto& entry) { return entry.second.place; }));
  Pending& pending = pending_.try_emplace(key, Pending{place}).first->second;
  pending.pieces[fragment->offset] = fragment->bytes;
  if (fragment->is_last) pending.size = fragment->offset + fragment->bytes.size();
  if (pending.size == 0) return std::nullopt;
  std::string udp;
  for (const auto& [offset, piece] : pending.pieces) {
    if (offset != udp.size()) return std::nullopt;
    udp += piece;
  }
  const uint64_t first = pending.place;
  pending_.erase(key);
  return DatagramOf(fragment->source, udp, first);
}

}  // namespace cairn
