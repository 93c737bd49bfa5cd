#include "apps/live/inbox.h"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "apps/console.h"

namespace cairn {
namespace {

constexpr std::chrono::milliseconds kMoment{50};
constexpr std::chrono::seconds kTfPatience{4};  // Unless a base frame was named.
constexpr size_t kMostBacklog = 100;
constexpr size_t kMostReadings = 20000;

template <class Message>
void Keep(std::deque<Message>& messages, Message message) {
  if (!messages.empty() && message.time_s < messages.back().time_s - 1)
    messages.clear();  // A new clock.
  if (!messages.empty() && message.time_s <= messages.back().time_s) return;
  if (messages.size() == kMostReadings) messages.pop_front();
  messages.push_back(std::move(message));
}

// Those in the window, and one more on each side.
template <class Message>
std::vector<Message> Around(const std::deque<Message>& messages, const Rig::Window& window) {
  const auto first = std::ranges::lower_bound(messages, window.from_s, {}, &Message::time_s);
  const auto last = std::ranges::upper_bound(messages, window.to_s, {}, &Message::time_s);
  return {first == messages.begin() ? first : first - 1, last == messages.end() ? last : last + 1};
}

}  // namespace

template <class Decode>
bool Inbox::Guarded(const std::string& topic, const Decode& decode) {
  try {
    decode();
    return true;
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    if (++status_.malformed < 10 || std::has_single_bit(status_.malformed)) {
      Warn(fmt::format("a message on {} is skipped: {}", topic, error.what()));
    }
    return false;
  }
}

template <class Use>
void Inbox::Listen(Input input, const std::string& topic, const Use& use) {
  if (topic.empty()) return;
  transport_.Subscribe(input, topic,
                       [this, topic, use](MessageKind /*kind*/, const std::string& bytes) {
                         Guarded(topic, [&] {
                           const std::lock_guard lock(mutex_);
                           use(WireReader(bytes, transport_.encoding()));
                         });
                       });
}

Inbox::Inbox(const LiveArguments& arguments, const Options& options, Transport& transport)
    : arguments_(arguments),
      transport_(transport),
      rig_(arguments.base_frame, options.sensor.mount) {
  status_.awaited = "clouds on " + arguments.topic;
  try {
    Listen(Input::kStaticTf, "/tf_static",
           [this](WireReader message) { rig_.AddStatic(DecodeTransforms(message)); });
    Listen(Input::kImu, arguments.imu_topic,
           [this](WireReader message) { Keep(imu_, DecodeImu(message)); });
    Listen(Input::kOdometry, arguments.odom_topic,
           [this](WireReader message) { Keep(odometry_, DecodeOdometry(message)); });
    Listen(Input::kInitialPose, "/initialpose",
           [this](WireReader message) { initial_pose_ = DecodeInitialPose(message); });
    Listen(Input::kSave, "/cairn/save",
           [this](WireReader /*message*/) { ++status_.save_requests; });
    transport.Subscribe(
        Input::kCloud, arguments.topic,
        [this](MessageKind kind, std::string bytes) { Queue(kind, std::move(bytes)); });
  } catch (...) {
    transport.Unsubscribe();
    throw;
  }
}

void Inbox::Queue(MessageKind kind, std::string bytes) {
  const std::lock_guard lock(mutex_);
  ++status_.received;
  clouds_.push_back({kind, std::move(bytes), Clock::now()});
  for (; clouds_.size() > arguments_.queue + backlog_; clouds_.pop_front()) ++status_.dropped;
  has_cloud_.notify_one();
}

bool Inbox::FindBase() {
  const std::string& lidar = delivery_.lidar_frame;
  if (!first_arrival_) first_arrival_ = Clock::now();
  delivery_.base_frame = rig_.base_frame();
  std::optional<Pose> mount = rig_.BaseFrom(lidar);
  // Without a base_link, the base is whichever frame has no parent yet.
  if (!mount && arguments_.base_frame.empty() && Clock::now() - *first_arrival_ > kTfPatience) {
    delivery_.base_frame = rig_.RootOf(lidar);
    mount = rig_.FrameFromLidar(delivery_.base_frame, lidar);
  }
  status_.awaited =
      mount ? "" : fmt::format("/tf_static from '{}' to '{}'", rig_.base_frame(), lidar);
  backlog_ = mount ? std::min(backlog_, clouds_.size()) : kMostBacklog;
  delivery_.base_from_lidar = mount.value_or(Pose::Identity());
  return mount.has_value();
}

bool Inbox::DecodeNext() {
  std::unique_lock lock(mutex_);
  if (!has_cloud_.wait_for(lock, kMoment, [this] { return !clouds_.empty(); })) return false;
  const Cloud cloud = std::move(clouds_.front());
  clouds_.pop_front();
  lock.unlock();
  delivery_.arrival = cloud.arrival;
  return Guarded(arguments_.topic, [&] {
    if (cloud.kind != MessageKind::kCloud && cloud.kind != MessageKind::kLivox) {
      throw Error("is no point cloud");
    }
    delivery_.lidar_frame =
        DecodeCloud(cloud.kind, WireReader(cloud.bytes, transport_.encoding()), delivery_.scan);
  });
}

const Inbox::Delivery* Inbox::Take() {
  if (!awaits_base_ && !DecodeNext()) return nullptr;
  std::unique_lock lock(mutex_);
  awaits_base_ = !FindBase();
  if (awaits_base_) {
    has_cloud_.wait_for(lock, kMoment);
    return nullptr;
  }
  Scan& scan = delivery_.scan;
  scan.imu.clear();
  scan.prior.reset();
  const Rig::Window window =
      Rig::WindowOf(scan.time_s, scan.time_s - std::exchange(last_time_s_, scan.time_s));
  rig_.Attach(delivery_.lidar_frame, Around(imu_, window), Around(odometry_, window), scan);
  delivery_.initial_pose = std::exchange(initial_pose_, {});
  return &delivery_;
}

Inbox::Status Inbox::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

}  // namespace cairn
