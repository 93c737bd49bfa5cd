#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/bags/bag_recording.h"

namespace cairn {

class BagRecording::Camera : public CameraStream {
 public:
  Camera(const BagRecording& bag, std::string topic, CameraModel model)
      : bag_(bag), topic_(std::move(topic)), model_(std::move(model)) {}

  // They arrive about with the scan. Among those, their stamps decide.
  std::optional<EncodedImage> Nearest(size_t scan, double time_s) const override {
    constexpr ptrdiff_t kAround = 10;
    constexpr double kFarthestS = 0.1;
    const std::vector<Message>& all = bag_.camera_topics_.at(topic_).messages;
    const auto next =
        std::ranges::lower_bound(all, bag_.scans_[scan].front().order(), {}, &Message::order);
    const auto gap_s = [&](const Message& message) {
      return std::abs(bag_.HeaderOf(message).time_s - time_s);
    };
    const auto nearest =
        std::ranges::min_element(next - std::min(kAround, next - all.begin()),
                                 next + std::min(kAround, all.end() - next), {}, gap_s);
    if (gap_s(*nearest) > kFarthestS) return std::nullopt;
    EncodedImage image{.source = fmt::format("{}: image {} on {}", bag_.path_.string(),
                                             nearest - all.begin(), topic_),
                       .camera = model_};
    AboutFile(image.source, [&] {
      bag_.Decoded(*nearest,
                   [&](WireReader message) { DecodeImage(nearest->kind, message, image); });
    });
    image.time_s = StampOrArrival(image.time_s, nearest->received_s());
    return image;
  }

 private:
  const BagRecording& bag_;
  std::string topic_;
  CameraModel model_;
};

std::unique_ptr<CameraStream> BagRecording::OpenCamera(const std::string& topic) const {
  const std::string chosen =
      Choose(camera_topics_, topic, {MessageKind::kImage, MessageKind::kCompressedImage});
  std::vector<std::string> images;
  std::string info;  // In the nearest namespace around the images.
  for (const auto& [name, other] : camera_topics_) {
    if (KindOf(other.type) != MessageKind::kCameraInfo) {
      images.push_back(name);
    } else if (chosen.starts_with(name.substr(0, name.rfind('/') + 1)) &&
               name.size() > info.size()) {
      info = name;
    }
  }
  if (images.empty()) return nullptr;
  if (chosen.empty())
    throw FileError(path_,
                    fmt::format("has several image topics; choose with --image-topic: {}, or none",
                                fmt::join(images, ", ")));
  const auto missing = [&](const std::string& what) {
    return FileError(path_,
                     fmt::format("has no {}; --image-topic none leaves the images out", what));
  };
  if (info.empty()) throw missing("CameraInfo for " + chosen);
  CameraModel model;
  const std::string frame = AboutFile(path_.string() + ": " + info, [&] {
    return Decoded(camera_topics_.at(info).messages.front(), [&](WireReader message) {
      return DecodeCameraInfo(message, chosen.contains("_rect"), model);
    });
  });
  model.camera_from_lidar = rig_.FrameFromLidar(frame, lidar_frame_);
  if (!model.camera_from_lidar)
    throw missing(fmt::format("/tf_static from '{}' to '{}'", frame, lidar_frame_));
  return std::make_unique<Camera>(*this, chosen, std::move(model));
}

}  // namespace cairn
