// `cairn ros2`: a DDS participant that follows ROS 2's conventions.

#include <dds/dds.h>
#include <dds/ddsi/ddsi_cdrstream.h>

#include <optional>

#include "apps/console.h"
#include "apps/live/live_command.h"
#include "apps/live/ros2_domain.h"
#include "apps/live/ros2_names.h"
#include "apps/live/ros2_readers.h"
#include "ros2_types.h"

namespace cairn {
namespace {

// By Output.
const std::array<Type, kOutputTopics.size()> kOutputTypes = {
    &nav_msgs_msg_dds__Odometry__desc,
    &geometry_msgs_msg_dds__PoseWithCovarianceStamped__desc,
    &tf2_msgs_msg_dds__TFMessage__desc,
    &sensor_msgs_msg_dds__PointCloud2__desc,
    &nav_msgs_msg_dds__Path__desc,
    &visualization_msgs_msg_dds__MarkerArray__desc,
    &nav_msgs_msg_dds__OccupancyGrid__desc,
    &sensor_msgs_msg_dds__PointCloud2__desc,
    &diagnostic_msgs_msg_dds__DiagnosticArray__desc};

std::vector<std::string> ros_arguments;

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
      : names_(ros_arguments),
        settings_(Ros2Domain::FromEnvironment()),
        domain_(Checked(dds_create_domain(settings_.id, settings_.cyclone_config.c_str()),
                        "the domain")) {
    const Qos qos(dds_create_qos(), dds_delete_qos);
    constexpr std::string_view kUserData = "enclave=/;";
    dds_qset_userdata(qos.get(), kUserData.data(), kUserData.size());
    participant_ =
        Checked(dds_create_participant(settings_.id, qos.get(), nullptr), "a participant");
    for (size_t i = 0; i < kOutputTopics.size(); ++i) {
      const auto [name, is_latched] = kOutputTopics[i];
      // A cloud overflows a listener's socket, and must still be here when it is asked for again.
      const int depth = is_latched ? 1 : static_cast<Output>(i) == Output::kCloud ? 20 : 100;
      writers_.push_back(
          Checked(dds_create_writer(participant_,
                                    MakeTopic(participant_, kOutputTypes[i], names_.Resolve(name)),
                                    MakeQos(true, is_latched, depth).get(), nullptr),
                  name));
    }
    if (settings_.gid_bytes) {
      OpenListing();
    } else {
      Say("Set ROS_DISTRO for this node to appear in `ros2 node list`; its topics work without.");
    }
    readers_.emplace(participant_, [this](const auto& readers) { Announce(readers); });
  }
  ~Ros2() override {
    readers_.reset();
    dds_delete(domain_);
  }

  Encoding encoding() const override { return Encoding::kCdr; }

  void Subscribe(Input input, const std::string& topic, Receiver receiver) override {
    if (input == Input::kClock && !names_.follows_clock()) return;
    readers_->Add(input, names_.Resolve(topic), std::move(receiver));
  }

  void Unsubscribe() override { readers_.reset(); }

  bool IsHeard(Output output) const override {
    return dds_get_matched_subscriptions(writers_[static_cast<size_t>(output)], nullptr, 0) > 0;
  }

  void Publish(Output output, const std::string& bytes) override {
    Write(writers_[static_cast<size_t>(output)], kOutputTypes[static_cast<size_t>(output)], bytes);
  }

 private:
  void OpenListing() {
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

  // Makes the node and its topics appear in ROS's listings.
  void Announce(const std::vector<dds_entity_t>& readers) {
    if (!settings_.gid_bytes) return;
    WireWriter out(Encoding::kCdr);
    const auto write_gid = [&](dds_entity_t entity) {
      dds_guid_t guid{};
      dds_get_guid(entity, &guid);
      out.Append({reinterpret_cast<const char*>(guid.v), sizeof guid.v})
          .Append(std::string(*settings_.gid_bytes - sizeof guid.v, '\0'));
    };
    write_gid(participant_);
    out.Write<uint32_t>(1)
        .String(names_.space())
        .String(names_.node())
        .Write<uint32_t>(readers.size());
    for (const dds_entity_t reader : readers) write_gid(reader);
    out.Write<uint32_t>(writers_.size());
    for (const dds_entity_t writer : writers_) write_gid(writer);
    Write(graph_, graph_type_, out.Finish());
  }

  Ros2Names names_;
  Ros2Domain settings_;
  dds_entity_t domain_;
  dds_entity_t participant_ = 0;
  dds_entity_t graph_ = 0;
  Type graph_type_ = nullptr;
  std::vector<dds_entity_t> writers_;
  std::optional<Ros2Readers> readers_;
};

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  std::vector<const char*> words(argv, argv + argc);
  cairn::ros_arguments = cairn::Ros2Names::TakeFrom(words);
  return cairn::RunProgram(static_cast<int>(words.size()), words.data(), [](CLI::App& app) {
    app.footer("--ros-args takes remappings, a name and a namespace, as in any ROS 2 node.");
    cairn::DeclareLiveCommand(app, "ros2", []() -> std::unique_ptr<cairn::Transport> {
      return std::make_unique<cairn::Ros2>();
    });
  });
}
