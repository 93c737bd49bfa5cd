// Cloud files and messages. tests/recordings_test.py has whole recordings.

#include <rapidcheck.h>

#include "io/cloud_files.h"
#include "io/ros/outgoing.h"
#include "sensors/rig.h"
#include "tests/support.h"

namespace cairn {
namespace {

using testing::ElementsAre;

TEST(CloudFiles, TextIsReadAsPeopleSaveIt) {
  Scan scan;
  DecodePcd(
      "# a comment\r\nFIELDS normal X y z Intensity\r\nSIZE 4 4 4 4 1\r\nTYPE F F F F U\r\nCOUNT 2 "
      "1 1 1 1\r\n"
      "WIDTH 2\r\nHEIGHT 1\r\nDATA ascii\r\n0 0 1 2 3 9\r\n\r\n0\t0\tnan nan nan 7",
      scan);
  EXPECT_EQ(scan.points[0], Eigen::Vector3f(1, 2, 3));
  EXPECT_TRUE(std::isnan(scan.points[1].x()));
  EXPECT_THAT(scan.intensities, ElementsAre(9, 7));
  DecodePly(
      "ply\nformat ascii 1.0\nelement vertex 1\nproperty double z\nproperty float y\nproperty "
      "float x\n"
      "element face 0\nproperty list uchar int vertex_indices\nend_header\n1 2 3\n",
      scan);
  EXPECT_THAT(scan.points, ElementsAre(Eigen::Vector3f(3, 2, 1)));
}

TEST(CloudFiles, SizesAreCheckedBeforeMemoryIsTaken) {
  Scan scan;
  const std::string head = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS ";
  EXPECT_THAT([&] { DecodePcd(head + "4000000000\nDATA binary\n", scan); },
              ThrowsError("the limit is 4194304"));
  EXPECT_THAT([&] { DecodePcd(head + "4000000\nDATA binary\n123", scan); },
              ThrowsError("is cut short"));
  EXPECT_THAT([&] { DecodePcd(head + "2\nDATA ascii\n1 2 3\n4 5\n", scan); },
              ThrowsError("point 1 lacks a number"));
  EXPECT_EQ(scan.points.capacity(), 0);
}

TEST(Messages, CloudsSurviveEitherEncodingAndAnyCutIsAnError) {
  EXPECT_TRUE(rc::check([](uint8_t size, uint8_t name_length, bool is_cdr, uint16_t cut) {
    const Encoding encoding = is_cdr ? Encoding::kCdr : Encoding::kRos1;
    Random random(size);
    Scan cloud{.time_s = 1.7e9 + 0.25, .labels = std::vector<uint16_t>(size + 1)};
    for (int i = 0; i <= size; ++i) {
      cloud.points.emplace_back(random.Around(9), random.Around(9), random.Around(9));
      cloud.intensities.push_back(random.Uniform(0, 255));
    }
    const std::string frame(name_length, 'f');
    const std::string bytes = MessageEncoder(encoding).Cloud(frame, cloud);
    Scan read;
    RC_ASSERT(DecodeCloud(MessageKind::kCloud, WireReader(bytes, encoding), read) == frame);
    RC_ASSERT(std::abs(read.time_s - cloud.time_s) < 1e-6 && read.intensities == cloud.intensities);
    RC_ASSERT(std::ranges::equal(read.points, cloud.points));
    const std::string_view part = std::string_view(bytes).substr(0, cut % (bytes.size() - 1));
    RC_ASSERT_THROWS_AS(DecodeCloud(MessageKind::kCloud, WireReader(part, encoding), read), Error);
  }));
}

TEST(Rig, ChainsStaticTransformsAndInterpolatesOdometry) {
  Rig rig("", {});
  rig.AddStatic({{{0, "base_link", "mast", At(0, 0, 1)},
                  {0, "mast", "lidar", At(1, 0, 0, 90)},
                  {0, "base_link", "imu", At(0, 0)},
                  {0, "a", "b", At(0, 0)},
                  {0, "b", "a", At(0, 0)}}});
  EXPECT_FALSE(rig.BaseFrom("a"));
  Scan scan{.time_s = 10};
  const std::vector<ImuMessage> imu = {{9.99, "imu", {1, 0, 0}, {0, 0, 9.8}}};
  const std::vector<StampedPose> odometry = {{9.9, "odom", "base_link", At(0, 0)},
                                             {10.3, "odom", "base_link", At(4, 0)}};
  rig.Attach("lidar", imu, odometry, scan);
  EXPECT_TRUE(IsNear(scan.base_from_lidar.value(), At(1, 0, 1, 90), 1e-9, 1e-5));
  EXPECT_TRUE(IsNear(scan.prior.value(), At(2, 0, 1, 90), 1e-9, 1e-5));
  EXPECT_TRUE(scan.imu.at(0).turn_rate.isApprox(Eigen::Vector3f(0, -1, 0)));
}

}  // namespace
}  // namespace cairn
