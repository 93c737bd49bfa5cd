#include "apps/live/live_command.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <mutex>
#include <numeric>

#include "apps/console.h"
#include "apps/live/inbox.h"
#include "apps/live/map_publisher.h"
#include "apps/scan_watch.h"
#include "geometry/lie.h"
#include "io/result_files.h"

namespace cairn {
namespace {

using Clock = Inbox::Clock;

// Tracks each scan that comes, and publishes its pose.
class LiveNode {
 public:
  LiveNode(const LiveArguments& arguments, const Options& options, Slam& slam,
           const RunOutput& output, Transport& transport)
      : arguments_(arguments),
        slam_(slam),
        transport_(transport),
        encoder_(transport.encoding()),
        inbox_(arguments, options, transport,
               [this](const ImuMessage& reading) { Coast(reading); }),
        map_publisher_(arguments,
                       arguments.map.empty() ? output.map_file() : MapPath(arguments.map),
                       arguments.map.empty() ? &output : nullptr, transport) {}

  // Returns figures for the summary.
  nlohmann::ordered_json Run() {
    constexpr std::chrono::milliseconds kPause{700};
    Clock::time_point save_at = Clock::time_point::max();
    while (!IsStopRequested()) {
      if (const Inbox::Delivery* delivery = inbox_.Take()) {
        Track(*delivery);
        save_at = delivery->arrival + kPause;
      } else if (Clock::now() > save_at) {
        slam_.Save();  // Otherwise only the next scan would.
        save_at = Clock::time_point::max();
      }
      Report();
    }
    const Inbox::Status status = inbox_.status();
    return {{"dropped", status.dropped},
            {"malformed", status.malformed},
            {"clock_faults", watch_.clock_faults()},
            {"latency_p99_ms", SlowestMs(0.01)}};
  }

 private:
  // What the IMU's thread needs of the last scan.
  struct Anchor {
    std::string base_frame;
    Pose base_from_lidar = Pose::Identity();
    Matrix6d covariance = Matrix6d::Identity();  // Of the base's last step.
    double step_s = 1;
  };

  void PublishOdometry(double time_s, const Pose& odom_from_lidar, const Vector6d& velocity) {
    const auto& [base_frame, base_from_lidar, covariance, step_s] = *anchor_;
    transport_.Publish(Output::kOdometry,
                       encoder_.Odometry({time_s, arguments_.odom_frame, base_frame,
                                          odom_from_lidar * base_from_lidar.inverse()},
                                         covariance, Adjoint(base_from_lidar) * velocity, step_s));
  }

  void Coast(const ImuMessage& reading) {
    const std::optional<Motion> motion =
        slam_.AddImu(reading.time_s, reading.angular_velocity, reading.acceleration);
    const std::lock_guard lock(anchor_mutex_);
    if (!motion || !anchor_) return;
    PublishOdometry(motion->time_s, motion->odom_from_lidar, motion->velocity);
    has_coasted_ = true;
  }

  void Track(const Inbox::Delivery& delivery) {
    if (delivery.initial_pose && !arguments_.map.empty()) {
      slam_.Suggest(*delivery.initial_pose * delivery.base_from_lidar);
    }
    last_ = slam_.Track(delivery.scan, [&](const ScanResult& result) {
      if (result.state == TrackingState::kSkipped) return;
      PublishPose(delivery, result);
      const auto spent =
          std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - delivery.arrival);
      ++latencies_[std::min<size_t>(spent.count() + 1, latencies_.size() - 1)];
    });
    watch_.Observe(scans_++, last_);
    if (last_.state != TrackingState::kSkipped && transport_.IsHeard(Output::kCloud)) {
      // In the base frame, which is in TF whatever the lidar's is.
      Scan cloud = slam_.LastCloud();
      for (Eigen::Vector3f& point : cloud.points)
        point = delivery.base_from_lidar.cast<float>() * point;
      transport_.Publish(Output::kCloud, encoder_.Cloud(delivery.base_frame, cloud));
    }
    map_publisher_.Observe(last_, slam_);
  }

  void PublishPose(const Inbox::Delivery& delivery, const ScanResult& scan) {
    const double step_s = std::clamp(scan.time_s - last_.time_s, 0.01, 1.0);
    const Pose& base_from_lidar = delivery.base_from_lidar;
    {
      const std::lock_guard lock(anchor_mutex_);
      anchor_ = {delivery.base_frame, base_from_lidar,
                 TransformCovariance(base_from_lidar, scan.covariance), step_s};
      // The IMU's poses are later than the scan's, and the topic's time must not step back.
      if (!std::exchange(has_coasted_, false))
        PublishOdometry(scan.time_s, scan.odom_from_scan, scan.velocity);
    }
    std::vector<StampedPose> edges;
    if (!arguments_.no_odom_tf) {
      edges.push_back({scan.time_s, arguments_.odom_frame, delivery.root_frame,
                       scan.odom_from_scan * delivery.root_from_lidar.inverse()});
    }
    if (arguments_.map.empty() || scan.state != TrackingState::kLost) {
      const Pose map_from_base = scan.map_from_scan * base_from_lidar.inverse();
      transport_.Publish(
          Output::kPose,
          encoder_.PoseWithCovariance({scan.time_s, arguments_.map_frame, "", map_from_base},
                                      TransformCovariance(base_from_lidar, scan.map_covariance)));
      // If another node owns the odom frame, the correction must be to its odometry.
      const std::optional<Pose>& prior = delivery.scan.prior;
      const bool is_foreign = arguments_.no_odom_tf && !arguments_.odom_topic.empty();
      if (!arguments_.no_map_tf && (prior || !is_foreign)) {
        edges.push_back(
            {scan.time_s, arguments_.map_frame, arguments_.odom_frame,
             scan.map_from_scan * (is_foreign ? *prior : scan.odom_from_scan).inverse()});
      }
    }
    if (!edges.empty()) transport_.Publish(Output::kTf, encoder_.Transforms(edges));
  }

  // What all but this share of the poses were out within.
  size_t SlowestMs(double share) const {
    double beyond = share * std::accumulate(latencies_.begin(), latencies_.end(), 0.0);
    size_t ms = latencies_.size() - 1;
    while (ms > 0 && (beyond -= latencies_[ms]) >= 0) --ms;
    return ms;
  }

  void Report() {
    const Inbox::Status status = inbox_.status();
    if (status.save_requests > std::exchange(save_requests_, status.save_requests))
      map_publisher_.RequestSave();
    if (Clock::now() < next_report_) return;
    next_report_ = Clock::now() + std::chrono::seconds(1);
    const bool drops = status.dropped > std::exchange(dropped_, status.dropped);
    const std::string state =
        status.awaited.empty() ? NameOf(last_.state) : "waiting for " + status.awaited;
    if (status.awaited != std::exchange(awaited_, status.awaited) && !awaited_.empty())
      Say("Waiting for " + awaited_);
    const std::vector<std::pair<std::string, std::string>> values = {
        {"received", std::to_string(status.received)},
        {"scans", std::to_string(scans_)},
        {"dropped", std::to_string(status.dropped)},
        {"malformed", std::to_string(status.malformed)},
        {"fit", fmt::format("{:.3f}", last_.fit)},
        {"free", FreeAxes(last_)},
        {"latency_p99_ms", std::to_string(SlowestMs(0.01))}};
    transport_.Publish(
        Output::kDiagnostics,
        encoder_.Diagnostics(inbox_.NowSeconds(), state == "tracking" && !drops, state, values));
  }

  const LiveArguments& arguments_;
  Slam& slam_;
  Transport& transport_;
  MessageEncoder encoder_;
  std::mutex anchor_mutex_;
  std::optional<Anchor> anchor_;
  bool has_coasted_ = false;  // Whether a reading has had its pose since the last scan.
  Inbox inbox_;
  MapPublisher map_publisher_;
  ScanWatch watch_;
  ScanResult last_;
  size_t scans_ = 0;
  std::array<uint32_t, 10000> latencies_{};  // How many poses took up to each millisecond.
  // As last reported.
  size_t save_requests_ = 0;
  size_t dropped_ = 0;
  std::string awaited_;
  Clock::time_point next_report_;
};

void RunLive(LiveArguments arguments, const std::string& name,
             std::unique_ptr<Transport> (*connect)()) {
  const Options options = arguments.ReadOptions();
  if (options.semantics == Semantics::kLabels)
    throw Error("live clouds have no labels; use network or off");
  if (arguments.output.folder.empty()) {
    arguments.output.folder =
        fmt::format("cairn-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  }
  CatchStopSignals();
  const std::unique_ptr<Transport> transport = connect();
  const RunOutput output = arguments.MakeOutput(name);
  Slam slam = arguments.Start(options, output);
  const nlohmann::ordered_json figures =
      LiveNode(arguments, options, slam, output, *transport).Run();
  if (figures["dropped"] > 0)
    Warn(fmt::format("{} scans came too fast, and were dropped.", figures["dropped"].dump()));
  output.Finish(slam, {.input = arguments.topic, .figures = figures, .threads = options.threads});
}

}  // namespace

void DeclareLiveCommand(CLI::App& app, const std::string& name,
                        std::unique_ptr<Transport> (*connect)()) {
  const auto live = std::make_shared<LiveArguments>();
  Introduce(*app.name("cairn " + name), "Map or localize live, until SIGINT or SIGTERM",
            fmt::format("cairn {0} --topic /velodyne_points --out results\n"
                        "  cairn {0} --topic /velodyne_points --map results/map.cairn",
                        name));
  app.option_defaults()->always_capture_default();
  app.add_option("--topic", live->topic, "PointCloud2, or Livox's CustomMsg; A,B for two lidars");
  app.add_option("--imu-topic", live->imu_topic, "An IMU to fuse");
  app.add_option("--gnss-topic", live->gnss_topic, "NavSatFix, to place the map on the Earth");
  app.add_option("--odom-topic", live->odom_topic, "Odometry to use as the prior");
  CLI::Option* map = app.add_option("--map", live->map, "Localize in this map");
  app.add_option("--start", live->start, "Roughly the first pose in it, such as 'x y yaw'")
      ->needs(map);
  app.add_option("--extend", live->extend, "Go on in a copy of this map")->excludes(map);
  live->output.AddTo(app);
  app.get_option("--out")->required(false)->description(
      "Folder for the results; by default cairn-DATE-TIME");
  app.add_option("--map-frame", live->map_frame, "The frame that loops correct");
  app.add_option("--odom-frame", live->odom_frame, "The frame that never jumps");
  app.add_option("--base-frame", live->base_frame,
                 "Wait for TF to this frame; by default base_link, for 4 s");
  app.add_flag("--no-map-tf", live->no_map_tf, "Don't publish map to odom");
  app.add_flag("--no-odom-tf", live->no_odom_tf, "Don't publish odom to base");
  app.add_option("--queue", live->queue, "Scans that may wait; beyond them the oldest is dropped")
      ->check(CLI::Range(1, 10000));
  live->AddOptionsTo(app);
  live->AddSemanticsTo(app);
  app.callback([=] { RunLive(*live, name, connect); });
}

}  // namespace cairn
