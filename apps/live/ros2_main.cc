// `cairn ros2`: a DDS participant that follows ROS 2's conventions.

#include <dds/dds.h>
#include <dds/ddsi/ddsi_cdrstream.h>
#include <dds/ddsi/ddsi_serdata.h>
#include <fmt/core.h>

#include <list>
#include <map>
#include <mutex>

#include "apps/console.h"
#include "apps/live/live_command.h"
#include "apps/live/ros2_domain.h"
#include "ros2_types.h"

namespace cairn {
namespace {

using Type = const dds_topic_descriptor_t*;
using Qos = std::unique_ptr<dds_qos_t, void (*)(dds_qos_t*)>;

// By Output.
const std::array<Type, kOutputTopics.size()> kOutputTypes = {
    &nav_msgs_msg_dds__Odometry__desc,      &geometry_msgs_msg_dds__PoseWithCovarianceStamped__desc,
    &tf2_msgs_msg_dds__TFMessage__desc,     &sensor_msgs_msg_dds__PointCloud2__desc,
    &nav_msgs_msg_dds__Path__desc,          &visualization_msgs_msg_dds__MarkerArray__desc,
    &nav_msgs_msg_dds__OccupancyGrid__desc, &diagnostic_msgs_msg_dds__DiagnosticArray__desc};

// By Input.
const std::array<Type, 6> kInputTypes = {&sensor_msgs_msg_dds__PointCloud2__desc,
                                         &sensor_msgs_msg_dds__Imu__desc,
                                         &nav_msgs_msg_dds__Odometry__desc,
                                         &tf2_msgs_msg_dds__TFMessage__desc,
                                         &geometry_msgs_msg_dds__PoseWithCovarianceStamped__desc,
                                         &std_msgs_msg_dds__Empty__desc};

dds_entity_t Checked(dds_entity_t entity, const std::string& what) {
  if (entity >= 0) return entity;
  throw Error(fmt::format("DDS cannot create {}: {}", what, dds_strretcode(entity)),
              entity == DDS_RETCODE_BAD_PARAMETER ? Error::Kind::kInput : Error::Kind::kSystem);
}

Qos MakeQos(bool is_reliable, bool is_latched, int depth) {
  Qos qos(dds_create_qos(), dds_delete_qos);
  dds_qset_reliability(qos.get(),
                       is_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT, 0);
  dds_qset_history(qos.get(), DDS_HISTORY_KEEP_LAST, depth);
  dds_qset_writer_data_lifecycle(qos.get(), false);
  dds_qset_ignorelocal(qos.get(), DDS_IGNORELOCAL_PARTICIPANT);
  const dds_data_representation_id_t plain_cdr = DDS_DATA_REPRESENTATION_XCDR1;
  dds_qset_data_representation(qos.get(), 1, &plain_cdr);
  if (is_latched) {
    dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
    dds_qset_durability_service(qos.get(), 0, DDS_HISTORY_KEEP_LAST, depth, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
  }
  return qos;
}

void Write(dds_entity_t writer, Type type, const std::string& bytes) {
  const std::vector<char> aligned(bytes.begin() + 4, bytes.end());
  void* sample = dds_alloc(type->m_size);
  dds_istream_t stream;
  dds_istream_init(&stream, aligned.size(), aligned.data(), 1);
  dds_stream_read(&stream, static_cast<char*>(sample), type->m_ops);
  dds_write(writer, sample);
  dds_sample_free(sample, type, DDS_FREE_ALL);
}

class Ros2 : public Transport {
 public:
  Ros2()
      : settings_(Ros2Domain::FromEnvironment()),
        domain_(Checked(dds_create_domain(settings_.id, settings_.cyclone_config.c_str()),
                        "the domain")) {
    const Qos qos(dds_create_qos(), dds_delete_qos);
    constexpr std::string_view kUserData = "enclave=/;";
    dds_qset_userdata(qos.get(), kUserData.data(), kUserData.size());
    participant_ =
        Checked(dds_create_participant(settings_.id, qos.get(), nullptr), "a participant");
    for (size_t i = 0; i < kOutputTopics.size(); ++i) {
      const auto [name, is_latched] = kOutputTopics[i];
      const int depth = is_latched || static_cast<Output>(i) == Output::kCloud ? 1 : 100;
      writers_.push_back(Checked(dds_create_writer(participant_, Topic(kOutputTypes[i], name),
                                                   MakeQos(true, is_latched, depth).get(), nullptr),
                                 name));
    }
    graph_type_ = settings_.gid_bytes == 16 ? &graph_Participant16_desc : &graph_Participant24_desc;
    const dds_topic_descriptor_t named{graph_type_->m_size,
                                       graph_type_->m_align,
                                       graph_type_->m_flagset,
                                       0,
                                       "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_",
                                       nullptr,
                                       graph_type_->m_nops,
                                       graph_type_->m_ops,
                                       "",
                                       {},
                                       {},
                                       0};
    graph_ = Checked(dds_create_writer(participant_,
                                       dds_create_topic(participant_, &named, "ros_discovery_info",
                                                        nullptr, nullptr),
                                       MakeQos(true, true, 1).get(), nullptr),
                     "ros_discovery_info");
  }
  ~Ros2() override { dds_delete(domain_); }

  Encoding encoding() const override { return Encoding::kCdr; }

  void Subscribe(Input input, const std::string& topic, Receiver receiver) override {
    AddReaders(Topic(kInputTypes[static_cast<size_t>(input)], topic), input == Input::kStaticTf,
               input == Input::kCloud ? MessageKind::kCloud : MessageKind::kOther, receiver);
    if (input == Input::kCloud) {
      AddReaders(Topic(&livox_ros_driver2_msg_dds__CustomMsg__desc, topic), false,
                 MessageKind::kLivox, receiver);
    }
    Announce();
  }

  void Unsubscribe() override {
    for (const dds_entity_t reader : readers_) dds_delete(reader);
    readers_.clear();
  }

  bool IsHeard(Output output) const override {
    return dds_get_matched_subscriptions(writers_[static_cast<size_t>(output)], nullptr, 0) > 0;
  }

  void Publish(Output output, const std::string& bytes) override {
    Write(writers_[static_cast<size_t>(output)], kOutputTypes[static_cast<size_t>(output)], bytes);
  }

 private:
  // What the two readers of a topic share, so that each message is taken once.
  class Subscription {
   public:
    Subscription(MessageKind kind, Receiver receiver)
        : kind_(kind), receiver_(std::move(receiver)) {}

    template <bool kIsReliable>
    static void OnData(dds_entity_t reader, void* context) {
      Subscription& self = *static_cast<Subscription*>(context);
      ddsi_serdata* data = nullptr;
      for (dds_sample_info_t info; dds_takecdr(reader, &data, 1, &info, DDS_ANY_STATE) == 1;
           ddsi_serdata_unref(data)) {
        if (!info.valid_data || !self.IsNew(info, kIsReliable)) continue;
        std::string bytes(ddsi_serdata_size(data), '\0');
        ddsi_serdata_to_ser(data, 0, bytes.size(), bytes.data());
        self.receiver_(self.kind_, std::move(bytes));
      }
    }

   private:
    struct Writer {
      bool is_heard_reliably = false;
      dds_time_t last_best_effort = INT64_MIN;
    };

    // The best-effort reader serves a writer until the reliable one has heard from it.
    bool IsNew(const dds_sample_info_t& info, bool is_reliable) {
      const std::lock_guard lock(mutex_);
      Writer& writer = writers_[info.publication_handle];
      if (is_reliable) {
        writer.is_heard_reliably = true;
        if (info.source_timestamp <= writer.last_best_effort) return false;
        writer.last_best_effort = INT64_MIN;
      } else if (!writer.is_heard_reliably) {
        writer.last_best_effort = info.source_timestamp;
      }
      return is_reliable || !writer.is_heard_reliably;
    }

    MessageKind kind_;
    Receiver receiver_;
    std::mutex mutex_;
    std::map<dds_instance_handle_t, Writer> writers_;
  };

  dds_entity_t Topic(Type type, const std::string& name) const {
    return Checked(
        dds_create_topic(participant_, type, fmt::format("rt/{}", WithoutSlash(name)).c_str(),
                         nullptr, nullptr),
        "the topic " + name);
  }

  // A reliable reader never hears a best-effort writer, and a best-effort one loses large messages.
  void AddReaders(dds_entity_t topic, bool is_latched, MessageKind kind, const Receiver& receiver) {
    const std::unique_ptr<dds_listener_t, void (*)(dds_listener_t*)> listener(
        dds_create_listener(&subscriptions_.emplace_back(kind, receiver)), dds_delete_listener);
    for (const bool is_reliable : {true, false}) {
      if (is_latched && !is_reliable) continue;
      dds_lset_data_available(
          listener.get(), is_reliable ? Subscription::OnData<true> : Subscription::OnData<false>);
      readers_.push_back(
          Checked(dds_create_reader(participant_, topic,
                                    MakeQos(is_reliable, is_latched, 100).get(), listener.get()),
                  "a reader"));
    }
  }

  // Makes the node and its topics appear in ROS's listings.
  void Announce() {
    WireWriter out(Encoding::kCdr);
    const auto write_gid = [&](dds_entity_t entity) {
      dds_guid_t guid{};
      dds_get_guid(entity, &guid);
      out.Append({reinterpret_cast<const char*>(guid.v), sizeof guid.v})
          .Append(std::string(settings_.gid_bytes - sizeof guid.v, '\0'));
    };
    write_gid(participant_);
    out.Write<uint32_t>(1).String("/").String("cairn").Write<uint32_t>(readers_.size());
    for (const dds_entity_t reader : readers_) write_gid(reader);
    out.Write<uint32_t>(writers_.size());
    for (const dds_entity_t writer : writers_) write_gid(writer);
    Write(graph_, graph_type_, out.Finish());
  }

  Ros2Domain settings_;
  dds_entity_t domain_;
  dds_entity_t participant_ = 0;
  dds_entity_t graph_ = 0;
  Type graph_type_ = nullptr;
  std::vector<dds_entity_t> writers_;
  std::vector<dds_entity_t> readers_;
  std::list<Subscription> subscriptions_;
};

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  return cairn::RunProgram(argc, argv, [](CLI::App& app) {
    cairn::DeclareLiveCommand(app, "ros2", []() -> std::unique_ptr<cairn::Transport> {
      return std::make_unique<cairn::Ros2>();
    });
  });
}
