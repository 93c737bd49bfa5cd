#include "apps/live/ros2_domain.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "io/number_table.h"

namespace cairn {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets them.
  return value == nullptr ? "" : value;
}

std::string StaticPeers() {
  std::string peers;
  std::istringstream list(Variable("ROS_STATIC_PEERS"));
  for (std::string peer; std::getline(list, peer, ';');) {
    if (peer.find_first_of("<>\"'&$,") != std::string::npos) {
      throw Error(fmt::format("ROS_STATIC_PEERS holds '{}', which is no address", peer));
    }
    if (!peer.empty()) peers += fmt::format("<Peer address=\"{}\"/>", peer);
  }
  return peers;
}

}  // namespace

Ros2Domain Ros2Domain::FromEnvironment() {
  Ros2Domain domain;
  if (const std::string text = Variable("ROS_DOMAIN_ID"); !text.empty()) {
    const double id = ParseNumber(text).value_or(-1);
    if (id < 0 || id > 232 || id != static_cast<int>(id)) {
      throw Error(fmt::format("ROS_DOMAIN_ID is '{}'; it must be a number from 0 to 232", text));
    }
    domain.id = static_cast<uint32_t>(id);
  }
  const std::string distro = Lowercase(Variable("ROS_DISTRO"));
  for (const char* name : {"foxy", "galactic", "humble"}) {
    if (distro == name) domain.gid_bytes = 24;
  }
  for (const char* name : {"iron", "jazzy", "kilted", "rolling"}) {
    if (distro == name) domain.gid_bytes = 16;
  }

  const bool is_local_only = Variable("ROS_LOCALHOST_ONLY") == "1";
  const std::string range = is_local_only ? "LOCALHOST" : Variable("ROS_AUTOMATIC_DISCOVERY_RANGE");
  const bool is_local = !range.empty() && range != "SUBNET" && range != "SYSTEM_DEFAULT";
  const std::string peers =
      is_local_only || range == "OFF" || range == "SYSTEM_DEFAULT" ? "" : StaticPeers();
  std::string general;
  std::string discovery;
  if (is_local) general = "<AllowMulticast>false</AllowMulticast>";
  if (is_local && peers.empty())
    general += R"(<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>)";
  if (range == "OFF") {
    discovery = fmt::format("<Tag>cairn_{}</Tag>", getpid());
  } else if (is_local || !peers.empty()) {
    discovery = fmt::format(
        "<ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</"
        "MaxAutoParticipantIndex>"
        "<Peers>{}{}</Peers>",
        is_local ? R"(<Peer address="127.0.0.1"/>)" : "", peers);
  }
  // A cloud is megabytes, which come in one burst. Fast DDS sees that a node or a reader has left
  // only if the news has the hash of its key.
  domain.cyclone_config = fmt::format(
      "<CycloneDDS><Domain><General>{}</General><Discovery>{}</Discovery><Internal>"
      "<SocketReceiveBufferSize max=\"32MiB\"/><GenerateKeyhash>true</GenerateKeyhash>"
      "</Internal></Domain></CycloneDDS>,{}",
      general, discovery, Variable("CYCLONEDDS_URI"));
  return domain;
}

}  // namespace cairn
