// Cloud files and messages. tests/recordings_test.py has whole recordings.

#include <rapidcheck.h>

#include "io/cloud_files.h"
#include "io/imu_file.h"
#include "io/ros/outgoing.h"
#include "sensors/rig.h"
#include "sensors/sweep_joiner.h"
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

TEST(SweepJoiner, JoinsEachLidarsSectorsUntilOneRepeats) {
  EXPECT_TRUE(rc::check([] {
    const int sectors = *rc::gen::inRange(1, 40);
    const int lidars = *rc::gen::inRange(1, 4);
    const int start_deg = *rc::gen::inRange(0, 360);
    SweepJoiner joiner;
    for (int i = 0; i < 3 * sectors * lidars; ++i) {
      const int sector = i / lidars;
      Scan cloud{.time_s = 0.1 * sector / sectors};
      for (int k = 0; k < 50; ++k) {
        cloud.points.emplace_back((At(0, 0, 0, start_deg + 360 * (sector + k / 50.0) / sectors) *
                                   Eigen::Vector3d(5, 0, 1))
                                      .cast<float>());
      }
      RC_ASSERT(joiner.Continues(std::to_string(i % lidars), cloud) ==
                (i % (sectors * lidars) != 0));
    }
    RC_ASSERT(joiner.last_count() == static_cast<size_t>(sectors * lidars));
  }));
}

TEST(SweepJoiner, KeepsWholeSweepsApartWhereverTheirGapsAre) {
  SweepJoiner joiner;
  for (int i = 0; i < 6; ++i) {
    Scan cloud{.time_s = 0.1 * i};
    for (int degrees = 0; degrees < 340; ++degrees) {
      cloud.points.emplace_back(
          (At(0, 0, 0, 180 * i + degrees) * Eigen::Vector3d(5, 0, 1)).cast<float>());
    }
    EXPECT_FALSE(joiner.Continues("lidar", cloud)) << i;
  }
}

TEST(ImuFile, IsReadAsPeopleSaveItOrRefusedWithTheCause) {
  const Scratch scratch;
  const auto read = [&](std::string_view text) {
    Scan scan{.time_s = 1};
    ImuFile(scratch.Write("imu.csv", text)).Attach(0.1, scan);
    return scan;
  };
  for (const char* text :
       {"1.1,1,2,3,4,5,6\n0.9,0,0,0,0,0,9\n",
        "# time_s wx\r\n0.9 0 0 0 0 0 9\r\n\r\n1.1\t1 2 3 4 5 6",
        "AX;ay;az;Time_s;wx;wy;wz;C\n0;0;9;0.9;0;0;0;20\n4;5;6;1.1;1;2;3;20\n"}) {
    const Scan scan = read(text);
    ASSERT_EQ(scan.imu.size(), 2) << text;
    EXPECT_FLOAT_EQ(scan.imu[1].time_s, 0.1F);
    EXPECT_EQ(std::pair(scan.imu[1].turn_rate.z(), scan.imu[1].acceleration.x()),
              std::pair(3.F, 4.F));
  }
  EXPECT_THAT([&] { read("1,2,3,4\n"); }, ThrowsError("the columns must be time_s,wx"));
  EXPECT_THAT([&] { read("t,ax,ay,az,gx,gy,gz\n1,0,0,9,0,0,0\n"); },
              ThrowsError("the columns must be"));
  EXPECT_THAT([&] { read("1,0,0,0,0,0,9\n2,0,0\n"); }, ThrowsError("line 2"));
  EXPECT_THAT([&] { read("time_s\n"); }, ThrowsError("has no readings"));
  scratch.Write("lidar_from_imu.txt", "0 -1 0 1\n1 0 0 2\n0 0 1 3\n0 0 0 1\n");
  EXPECT_TRUE(IsNear(read("1,0,0,0,0,0,9").lidar_from_imu.value(), At(1, 2, 3, 90), 1e-9, 1e-5));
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
  const std::vector<StampedPose> odometry = {{9.9, "odom", "base_link", At(0, 0)},
                                             {10.3, "odom", "base_link", At(4, 0)}};
  rig.Attach("lidar", "imu", odometry, scan);
  EXPECT_TRUE(IsNear(scan.base_from_lidar.value(), At(1, 0, 1, 90), 1e-9, 1e-5));
  EXPECT_TRUE(IsNear(scan.prior.value(), At(2, 0, 1, 90), 1e-9, 1e-5));
  EXPECT_TRUE(IsNear(scan.lidar_from_imu.value(), At(1, 0, 1, 90).inverse(), 1e-9, 1e-5));
}

}  // namespace
}  // namespace cairn
