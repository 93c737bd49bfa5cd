#include <fmt/format.h>
#include <pcap/pcap.h>

#include <mutex>

#include "io/bags/bag_file.h"
#include "io/packets/udp.h"

namespace cairn {
namespace {

using Pcap = std::unique_ptr<pcap_t, decltype(&pcap_close)>;

Pcap OpenPcap(const Path& path) {
  std::array<char, PCAP_ERRBUF_SIZE> cause{};
  Pcap pcap(pcap_open_offline_with_tstamp_precision(absolute(path).c_str(),
                                                    PCAP_TSTAMP_PRECISION_NANO, cause.data()),
            pcap_close);
  if (!pcap) throw Error(fmt::format("is no capture that can be read: {}", cause.data()));
  return pcap;
}

// A channel for each sender, port and size of datagram.
class Capture : public BagFile {
 public:
  explicit Capture(const Path& path) : pcap_(OpenPcap(path)) {
    constexpr size_t kMostChannels = 10000;
    UdpAssembler assembler(pcap_datalink(pcap_.get()));
    std::map<std::tuple<std::string, uint16_t, size_t>, uint32_t> ids;
    uint64_t received_ns = 0;
    std::optional<Datagram> datagram;
    int status = 0;
    while ((status = Next(assembler, datagram, received_ns)) == 1) {
      if (!datagram) continue;
      const std::tuple key(datagram->source, datagram->port, datagram->payload.size());
      if (!ids.contains(key) && ids.size() < kMostChannels) {
        channels[ids.size()] = {fmt::format("/{}/{}", datagram->source, datagram->port),
                                kDatagramType};
        ids.emplace(key, ids.size());
      }
      if (ids.contains(key)) channels[ids[key]].Add({received_ns, datagram->place});
    }
    is_whole = status == PCAP_ERROR_BREAK;
  }

  const char* container() const override { return "a capture of packets"; }

  void Read(const Entry& entry, size_t /*most_bytes*/, std::string& bytes) const override {
    const std::lock_guard lock(mutex_);
    std::FILE* file = pcap_file(pcap_.get());
    if (const auto place = static_cast<off_t>(entry.place); ftello(file) != place)
      fseeko(file, place, SEEK_SET);
    UdpAssembler assembler(pcap_datalink(pcap_.get()));
    uint64_t received_ns = 0;
    for (std::optional<Datagram> datagram; Next(assembler, datagram, received_ns) == 1;) {
      if (datagram && datagram->place == entry.place) return bytes.swap(datagram->payload);
    }
    throw Error("cannot be read");
  }

 private:
  // Returns libpcap's status.
  int Next(UdpAssembler& assembler, std::optional<Datagram>& datagram,
           uint64_t& received_ns) const {
    const uint64_t place = ftello(pcap_file(pcap_.get()));
    pcap_pkthdr* header = nullptr;
    const u_char* frame = nullptr;
    const int status = pcap_next_ex(pcap_.get(), &header, &frame);
    if (status != 1) return status;
    received_ns = static_cast<uint64_t>(header->ts.tv_sec) * 1'000'000'000 + header->ts.tv_usec;
    datagram = assembler.Add({reinterpret_cast<const char*>(frame), header->caplen}, place);
    return status;
  }

  Pcap pcap_;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<BagFile> OpenCapture(const Path& path) { return std::make_unique<Capture>(path); }

}  // namespace cairn
