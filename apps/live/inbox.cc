#include "apps/live/inbox.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "apps/console.h"
#include "io/number_table.h"
#include "sensors/sweep.h"

namespace cairn {
namespace {

constexpr std::chrono::milliseconds kMoment{50};
constexpr std::chrono::seconds kTfPatience{4};          // Unless a base frame was named.
constexpr std::chrono::milliseconds kLongestScan{300};  // To sweep, or to track.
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

Inbox::Inbox(const LiveArguments& arguments, const Options& options, Transport& transport,
             ImuReceiver imu_receiver)
    : arguments_(arguments),
      transport_(transport),
      imu_receiver_(std::move(imu_receiver)),
      rig_(arguments.base_frame, options.sensor.mount) {
  status_.awaited = "clouds on " + arguments.topic;
  try {
    Listen(Input::kClock, "/clock",
           [this](WireReader message) { clock_s_ = DecodeClock(message); });
    Listen(Input::kStaticTf, "/tf_static",
           [this](WireReader message) { ReceiveTransforms(message, true); });
    Listen(Input::kTf, "/tf", [this](WireReader message) { ReceiveTransforms(message, false); });
    Listen(Input::kImu, arguments.imu_topic, [this](WireReader message) {
      ImuMessage reading = DecodeImu(message);
      reading.time_s = StampOrArrival(reading.time_s, NowSeconds());
      ReceiveImu(std::move(reading));
    });
    Listen(Input::kOdometry, arguments.odom_topic,
           [this](WireReader message) { Keep(odometry_, DecodeOdometry(message)); });
    Listen(Input::kFix, arguments.gnss_topic, [this](WireReader message) {
      std::optional<FixMessage> decoded = DecodeFix(message);
      if (!decoded) return;
      decoded->fix.time_s = StampOrArrival(decoded->fix.time_s, NowSeconds());
      if (fixes_.size() == kMostReadings) fixes_.pop_front();
      fixes_.push_back(*std::move(decoded));
    });
    Listen(Input::kInitialPose, "initialpose",
           [this](WireReader message) { initial_pose_ = DecodeInitialPose(message); });
    Listen(Input::kSave, "cairn/save", [this](WireReader /*message*/) { ++status_.save_requests; });
    for (const std::string_view topic : SplitFields(arguments.topic)) {
      transport.Subscribe(
          Input::kCloud, std::string(topic),
          [this](MessageKind kind, std::string bytes) { Queue(kind, std::move(bytes)); });
    }
  } catch (...) {
    transport.Unsubscribe();
    throw;
  }
}

void Inbox::Queue(MessageKind kind, std::string bytes) {
  const std::lock_guard lock(mutex_);
  ++status_.received;
  clouds_.push_back({kind, std::move(bytes), Clock::now(), NowSeconds()});
  if (Clock::now() - kLongestScan > taken_) backlog_ = kMostBacklog;
  for (; clouds_.size() > (arguments_.queue + backlog_) * clouds_per_scan_; clouds_.pop_front())
    ++status_.dropped;
  has_cloud_.notify_one();
}

double Inbox::NowSeconds() const {
  const std::chrono::duration<double> system = std::chrono::system_clock::now().time_since_epoch();
  return clock_s_ >= 0 ? clock_s_.load() : system.count();
}

void Inbox::ReceiveTransforms(WireReader message, bool is_static) {
  Transforms transforms = DecodeTransforms(message);
  // The robot is not fixed in these frames, however long it stands still.
  std::erase_if(transforms.edges, [this](const StampedPose& edge) {
    return edge.parent == WithoutSlash(arguments_.odom_frame) ||
           edge.parent == WithoutSlash(arguments_.map_frame);
  });
  is_static ? rig_.AddStatic(transforms.edges) : rig_.AddDynamic(transforms.edges);
  if (transforms.fault) throw Error(*transforms.fault);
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
  backlog_ = mount ? std::min(backlog_, clouds_.size() / clouds_per_scan_) : kMostBacklog;
  delivery_.base_from_lidar = mount.value_or(Pose::Identity());
  delivery_.root_frame = rig_.RootOf(delivery_.base_frame);
  delivery_.root_from_lidar =
      rig_.FrameFromLidar(delivery_.root_frame, lidar).value_or(delivery_.base_from_lidar);
  return mount.has_value();
}

void Inbox::ReceiveImu(ImuMessage reading) {
  imu_frame_ = reading.frame;
  imu_arrival_ = Clock::now();
  if (!imu_offset_s_) return Keep(imu_, std::move(reading));
  reading.time_s += *imu_offset_s_;
  imu_receiver_(reading);
}

void Inbox::MatchClocks() {
  if (imu_offset_s_ || imu_.empty()) return;
  const double end_s = delivery_.scan.time_s + MeasureSweep(delivery_.scan.point_times_s).end_s;
  const std::chrono::duration<double> imu_is_later = imu_arrival_ - delivery_.arrival;
  const bool is_covered = imu_.front().time_s < end_s && end_s < imu_.back().time_s;
  imu_offset_s_ = is_covered ? 0 : ClockOffset(end_s, imu_.back().time_s - imu_is_later.count());
  if (*imu_offset_s_ != 0) Warn(ClockOffsetWarning(*imu_offset_s_));
  for (const ImuMessage& reading : std::exchange(imu_, {})) ReceiveImu(reading);
}

bool Inbox::DecodeNext() {
  std::unique_lock lock(mutex_);
  taken_ = Clock::time_point::max();
  if (!has_cloud_.wait_for(lock, kMoment, [this] { return !clouds_.empty(); })) return false;
  const Cloud cloud = std::move(clouds_.front());
  clouds_.pop_front();
  lock.unlock();
  Part part{std::move(delivery_.scan), "", cloud.arrival};
  const bool is_whole = Guarded(arguments_.topic, [&] {
    if (cloud.kind != MessageKind::kCloud && cloud.kind != MessageKind::kLivox) {
      throw Error("is no point cloud");
    }
    part.frame =
        DecodeCloud(cloud.kind, WireReader(cloud.bytes, transport_.encoding()), part.cloud);
    if (part.cloud.points.empty()) throw Error("is empty");
    part.cloud.time_s = StampOrArrival(part.cloud.time_s, cloud.arrival_s);
  });
  if (is_whole) parts_.push_back(std::move(part));
  return is_whole;
}

// A scan is whole with as many clouds as the last one had, or when the next begins or is overdue.
bool Inbox::Collect() {
  while (parts_.size() < joiner_.last_count() || parts_.empty() || joiner_.last_count() == 0) {
    if (!DecodeNext()) {
      whole_parts_ = parts_.size();
      return !parts_.empty() && Clock::now() - parts_.back().arrival > kLongestScan;
    }
    if (!joiner_.Continues(parts_.back().frame, parts_.back().cloud) && parts_.size() > 1) {
      whole_parts_ = parts_.size() - 1;
      return true;
    }
  }
  whole_parts_ = parts_.size();
  return true;
}

void Inbox::Join() {
  Scan& scan = delivery_.scan = {.time_s = parts_.front().cloud.time_s};
  for (; whole_parts_ > 0; --whole_parts_, parts_.pop_front()) {
    Part& part = parts_.front();
    delivery_.arrival = part.arrival;
    Guarded(arguments_.topic, [&] {
      std::unique_lock lock(mutex_);
      const Pose first_from_own = rig_.FirstFrom(delivery_.lidar_frame, part.frame);
      lock.unlock();
      JoinCloud(first_from_own, part.cloud, scan);
    });
  }
}

const Inbox::Delivery* Inbox::Take() {
  if (!awaits_base_ && !Collect()) return nullptr;
  if (!std::exchange(has_frame_, true)) delivery_.lidar_frame = parts_.front().frame;
  std::unique_lock lock(mutex_);
  clouds_per_scan_ = std::max<size_t>(joiner_.last_count(), 1);
  awaits_base_ = !FindBase();
  if (awaits_base_) {
    has_cloud_.wait_for(lock, kMoment);
    return nullptr;
  }
  lock.unlock();
  Join();
  lock.lock();
  MatchClocks();
  taken_ = Clock::now();
  Scan& scan = delivery_.scan;
  rig_.Attach(delivery_.lidar_frame, imu_frame_, Around(odometry_, Rig::WindowOf(scan.time_s, 0)),
              scan);
  for (const FixMessage& message : std::exchange(fixes_, {}))
    scan.fixes.push_back(rig_.Mounted(message, delivery_.lidar_frame));
  delivery_.initial_pose = std::exchange(initial_pose_, {});
  return &delivery_;
}

Inbox::Status Inbox::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

}  // namespace cairn
