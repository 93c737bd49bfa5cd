// A Fast DDS participant on loopback that passes messages through, as their bytes.
//
//   cairn-dds-peer DOMAIN (pub|sub TOPIC TYPE reliable|best|latched)...
//
// Standard input and output carry frames: the endpoint's number and a size, as u32, then the bytes.
// An empty frame says that the endpoint has found a peer. Frames numbered 2^32 - 1 give the topic
// and the type of each reader that is discovered, or "gone" in place of the type.

#include <array>
#include <cstdio>
#include <deque>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/DataWriterListener.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <mutex>
#include <string>

#if __has_include(<fastdds/utils/IPLocator.hpp>)
#define CAIRN_FAST_DDS_3
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.hpp>
#include <fastdds/utils/IPLocator.hpp>
#else
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>
#endif

namespace {

namespace fast = eprosima::fastdds::dds;

#ifdef CAIRN_FAST_DDS_3
namespace rtps = eprosima::fastdds::rtps;
constexpr auto kOk = fast::RETCODE_OK;

class Bytes : public fast::TopicDataType {
 public:
  explicit Bytes(const char* name) {
    set_name(name);
    max_serialized_type_size = 1024;
  }

  bool serialize(const void* data, rtps::SerializedPayload_t& payload,
                 fast::DataRepresentationId_t /*form*/) override {
    const auto& bytes = *static_cast<const std::string*>(data);
    payload.length = bytes.copy(reinterpret_cast<char*>(payload.data), bytes.size());
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t& payload, void* data) override {
    static_cast<std::string*>(data)->assign(reinterpret_cast<char*>(payload.data), payload.length);
    return true;
  }
  uint32_t calculate_serialized_size(const void* data,
                                     fast::DataRepresentationId_t /*form*/) override {
    return static_cast<const std::string*>(data)->size();
  }
  void* create_data() override { return new std::string; }
  void delete_data(void* data) override { delete static_cast<std::string*>(data); }
  bool compute_key(rtps::SerializedPayload_t& /*payload*/, rtps::InstanceHandle_t& /*handle*/,
                   bool /*md5*/) override {
    return false;
  }
  bool compute_key(const void* /*data*/, rtps::InstanceHandle_t& /*handle*/,
                   bool /*md5*/) override {
    return false;
  }
};
#else
namespace rtps = eprosima::fastrtps::rtps;
constexpr auto kOk = ReturnCode_t::RETCODE_OK;

class Bytes : public fast::TopicDataType {
 public:
  explicit Bytes(const char* name) {
    setName(name);
    m_typeSize = 1024;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }

  bool serialize(void* data, rtps::SerializedPayload_t* payload) override {
    const auto& bytes = *static_cast<std::string*>(data);
    payload->length = bytes.copy(reinterpret_cast<char*>(payload->data), bytes.size());
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t* payload, void* data) override {
    static_cast<std::string*>(data)->assign(reinterpret_cast<char*>(payload->data),
                                            payload->length);
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void* data) override {
    return [data] { return static_cast<std::string*>(data)->size(); };
  }
  void* createData() override { return new std::string; }
  void deleteData(void* data) override { delete static_cast<std::string*>(data); }
  bool getKey(void* /*data*/, rtps::InstanceHandle_t* /*handle*/, bool /*md5*/) override {
    return false;
  }
};
#endif

struct Endpoint : fast::DataReaderListener, fast::DataWriterListener {
  void Send(const std::string& bytes) const {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    const std::array<uint32_t, 2> head = {number, static_cast<uint32_t>(bytes.size())};
    std::fwrite(head.data(), sizeof head, 1, stdout);
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    std::fflush(stdout);
  }
  void on_data_available(fast::DataReader* reader) override {
    std::string bytes;
    for (fast::SampleInfo info; reader->take_next_sample(&bytes, &info) == kOk;) {
      if (info.valid_data) Send(bytes);
    }
  }
  void on_subscription_matched(fast::DataReader* /*reader*/,
                               const fast::SubscriptionMatchedStatus& /*status*/) override {
    Send("");
  }
  void on_publication_matched(fast::DataWriter* /*writer*/,
                              const fast::PublicationMatchedStatus& /*status*/) override {
    Send("");
  }

  uint32_t number = 0;
  fast::DataWriter* writer = nullptr;
};

struct Discovery : fast::DomainParticipantListener {
  static void Tell(const std::string& topic, const std::string& type, bool is_gone) {
    Endpoint frames;
    frames.number = UINT32_MAX;
    frames.Send(topic + ' ' + (is_gone ? "gone" : type));
  }
#ifdef CAIRN_FAST_DDS_3
  void on_data_reader_discovery(fast::DomainParticipant* /*participant*/,
                                rtps::ReaderDiscoveryStatus status,
                                const fast::SubscriptionBuiltinTopicData& found,
                                bool& /*is_ignored*/) override {
    Tell(found.topic_name.to_string(), found.type_name.to_string(),
         status == rtps::ReaderDiscoveryStatus::REMOVED_READER);
  }
#else
  void on_subscriber_discovery(fast::DomainParticipant* /*participant*/,
                               rtps::ReaderDiscoveryInfo&& found) override {
    Tell(found.info.topicName().to_string(), found.info.typeName().to_string(),
         found.status == rtps::ReaderDiscoveryInfo::REMOVED_READER);
  }
#endif
};

template <class Qos>
Qos QosOf(const std::string& kind) {
  Qos qos;
  qos.reliability().kind =
      kind == "best" ? fast::BEST_EFFORT_RELIABILITY_QOS : fast::RELIABLE_RELIABILITY_QOS;
  qos.durability().kind =
      kind == "latched" ? fast::TRANSIENT_LOCAL_DURABILITY_QOS : fast::VOLATILE_DURABILITY_QOS;
  qos.history().depth = 100;
  qos.endpoint().history_memory_policy = rtps::DYNAMIC_RESERVE_MEMORY_MODE;
  qos.data_sharing().off();
  return qos;
}

fast::DomainParticipantQos OnLoopback() {
  fast::DomainParticipantQos qos;
  const auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  udp->interfaceWhiteList = {"127.0.0.1"};
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports = {udp};
  // Naming these turns multicast off.
  rtps::Locator_t loopback;
  rtps::IPLocator::setIPv4(loopback, "127.0.0.1");
  qos.wire_protocol().builtin.metatrafficUnicastLocatorList.push_back(loopback);
  qos.wire_protocol().builtin.initialPeersList.push_back(loopback);
  return qos;
}

}  // namespace

int main(int argc, char** argv) {
  Discovery discovery;
  fast::DomainParticipant* participant =
      fast::DomainParticipantFactory::get_instance()->create_participant(
          std::stoi(argv[1]), OnLoopback(), &discovery, fast::StatusMask::none());
  fast::Publisher* publisher = participant->create_publisher({});
  fast::Subscriber* subscriber = participant->create_subscriber({});
  std::deque<Endpoint> endpoints;
  for (char** words = argv + 2; words + 4 <= argv + argc; words += 4) {
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.number = endpoints.size() - 1;
    if (participant->find_type(words[2]).empty())
      participant->register_type(fast::TypeSupport(new Bytes(words[2])));
    auto* topic = dynamic_cast<fast::Topic*>(participant->lookup_topicdescription(words[1]));
    if (topic == nullptr) topic = participant->create_topic(words[1], words[2], {});
    if (std::string(words[0]) == "pub") {
      endpoint.writer =
          publisher->create_datawriter(topic, QosOf<fast::DataWriterQos>(words[3]), &endpoint);
    } else {
      subscriber->create_datareader(topic, QosOf<fast::DataReaderQos>(words[3]), &endpoint);
    }
  }
  std::string bytes;
  for (std::array<uint32_t, 2> head{}; std::fread(head.data(), sizeof head, 1, stdin) == 1;) {
    bytes.resize(head[1]);
    if (std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size()) break;
    endpoints.at(head[0]).writer->write(&bytes);
  }
  participant->delete_contained_entities();
  fast::DomainParticipantFactory::get_instance()->delete_participant(participant);
}
