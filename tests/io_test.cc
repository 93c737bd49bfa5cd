#include <rapidcheck.h>

#include "io/config.h"
#include "io/model_files.h"
#include "io/pose_files.h"
#include "io/result_files.h"
#include "io/sequence.h"
#include "tests/support.h"

namespace cairn {
namespace {

using testing::ElementsAre;

TEST(Files, AreListedInTheOrderOfTheirNumbers) {
  const Scratch scratch;
  const std::vector<Path> expected = {
      scratch.Write("d/2.bin", ""), scratch.Write("d/9.25.BIN", ""), scratch.Write("d/9.9.bin", ""),
      scratch.Write("d/10.05.bin", ""), scratch.Write("d/011.bin", "")};
  scratch.Write("d/._2.bin", "");
  scratch.Write("d/3.txt", "");
  EXPECT_EQ(ListFiles(scratch / "d", {".bin"}), expected);
}

TEST(Files, AnUnfinishedOneLeavesTheOldContent) {
  const Scratch scratch;
  const Path path = scratch.Write("d/a", "old");
  WholeFile(path).Write("new");
  EXPECT_EQ(ReadFile(path, 10), "old");
  EXPECT_FALSE(exists(scratch / "d/a.partial"));
  EXPECT_THAT([&] { ReadFile(path, 2); }, ThrowsError("the limit is 2"));
}

TEST(Times, ReadTheSameHoweverTheyWereSaved) {
  const Scratch scratch;
  for (const char* text : {"0\n0.5\n", "0\r\n5e-1", "0\r.5\r", "\uFEFF0\n\n +0.5 \n\n",
                           "My drive\ntime\n\"0\"\n0.5; # end\n"}) {
    EXPECT_THAT(ReadTimes(scratch.Write("t", text)), ElementsAre(0, 0.5)) << text;
  }
  for (const char* text : {"0\n0,5\n", "0\nnan\n", "\n0.1x\n", "0\r\nlate\r\n"}) {
    EXPECT_THAT([&] { ReadTimes(scratch.Write("t", text)); }, ThrowsError("t: line 2: ")) << text;
  }
}

TEST(Poses, SurviveBothFormats) {
  const Scratch scratch;
  EXPECT_TRUE(rc::check([&](uint32_t seed) {
    Random random(seed);
    const Pose pose = At(random.Around(1e6F), 5, 1) *
                      Exp(Vector6d::NullaryExpr([&] { return random.Around(2); }));
    const std::vector<Pose> read =
        ReadPoses(scratch.Write("p", KittiRow(pose) + "\n7," + QuaternionRow(pose, ',')));
    RC_ASSERT(read.size() == 2U && IsNear(read[0], pose, 1e-6, 1e-5) &&
              IsNear(read[1], pose, 1e-6, 1e-5));
  }));
  EXPECT_THAT([&] { ReadPoses(scratch.Write("p", "1 2 3 4 5 6 7 8 9 10 11 12")); },
              ThrowsError("line 1: the 3x4 matrix holds no rotation"));
}

TEST(Calibration, IsTrOrTheIdentity) {
  const Scratch scratch;
  EXPECT_TRUE(IsNear(ReadCalibration(scratch.Write("c", "P0: 1 2\r\ntr:0 -1 0 1 1 0 0 2 0 0 1 3")),
                     At(1, 2, 3, 90), 1e-9, 1e-6));
  EXPECT_TRUE(IsNear(ReadCalibration(scratch.Write("c", "P0: 1 2\n")), At(0, 0), 0, 0));
  EXPECT_THAT([&] { ReadCalibration(scratch.Write("c", "\nTr: 1 0\n")); },
              ThrowsError("line 2: Tr needs 12"));
}

TEST(Matches, ColumnsGoByTheirNames) {
  const Scratch scratch;
  const std::vector<ScanMatch> matches =
      ReadMatches(scratch.Write("m", "Score;Query;Match\n0.5;9;2\n"));
  EXPECT_THAT(matches, ElementsAre(testing::FieldsAre(9, 2, 0.5)));
}

TEST(Sequence, ReadsWhatWasWrittenWithinARange) {
  const Scratch scratch;
  Scan scan{0, {{1, 2, 3}, {4, 5, 6}}, {0.5F, 0.25F}, {-0.01F, 0.01F}, {40, 252}};
  for (size_t i = 0; i < 3; ++i) WriteScan(scratch / "s", i, scan);
  WriteSequenceTables(scratch / "s", std::array{0.0, 1.5, 2.0},
                      std::array{At(0, 0), At(1, 0), At(2, 0)});
  const Sequence sequence(scratch / "s", Sequence::Labels::kRead, ScanRange::Parse("1:"));
  ASSERT_EQ(sequence.size(), 2);
  const Scan read = sequence.ReadOrThrow(0);
  EXPECT_EQ(read.time_s, 1.5);
  EXPECT_EQ(std::tie(read.points, read.intensities, read.point_times_s, read.labels),
            std::tie(scan.points, scan.intensities, scan.point_times_s, scan.labels));
  EXPECT_TRUE(IsNear(sequence.ReadReferencePoses()[1], At(2, 0), 0, 0));
}

TEST(Config, NestedDottedAndWrittenFormsAgree) {
  const Scratch scratch;
  Options options;
  ApplyConfig(
      scratch.Write(
          "c.yaml",
          "Semantics: OFF\r\nloop:\r\n  enabled: no\r\nmap.cell_m: 0.5\r\nmodel: \"a: #b\"\r\n"),
      options);
  EXPECT_EQ(options.semantics, Semantics::kOff);
  EXPECT_FALSE(options.loop.enabled);
  EXPECT_EQ(options.map.cell_m, 0.5);
  EXPECT_EQ(options.model, scratch / "a: #b");
  Options again;
  ApplyConfig(scratch.Write("other/c.yaml", ConfigText(options)), again);
  EXPECT_EQ(ConfigText(again), ConfigText(options));
}

TEST(Config, TheOpenModelIsANameAndNoPath) {
  const Scratch scratch;
  Options options;
  ApplyConfig(scratch.Write("c.yaml", "model: Open"), options);
  ApplyConfig(scratch.Write("other/c.yaml", ConfigText(options)), options);
  EXPECT_TRUE(ReadModel(options.model).Serialize() == Model::Open().Serialize());
  EXPECT_FALSE(Model::Open().Serialize() == Model::BuiltIn().Serialize());
}

TEST(Config, FaultsNameTheLineAndTheRule) {
  const Scratch scratch;
  Options options;
  for (const auto& [text, message] :
       {std::pair{"map:\n  cel_m: 1", "line 2: unknown key 'map.cel_m'"},
        {"map: {cell_m: 9}", "map.cell_m is '9'; it must be a number from 0.4 to 5"},
        {"threads: 1\nthreads: 2", "line 2: threads is set twice"},
        {"threads: 1.5", "threads is '1.5'"},
        {"map: &a {cell_m: *a}", "map.cell_m is ''"},
        {"threads: [", "is not YAML"}}) {
    const Path path = scratch.Write("c", text);
    EXPECT_THAT([&] { ApplyConfig(path, options); }, ThrowsError(message));
  }
  options.sensor.max_range_m = NAN;
  EXPECT_THAT([&] { options.Validate(); }, ThrowsError("sensor.max_range_m is 'nan'"));
}

TEST(ClassMap, KeepsOrderRolesAndIds) {
  const Scratch scratch;
  const ClassSet classes =
      ReadClassMap(scratch.Write("c", "floor: {ids: [7, 1], role: Ground}\nwall: {ids: 2}"));
  EXPECT_THAT(classes.classes(), ElementsAre(SemanticClass{"floor", Role::kGround, {7, 1}},
                                             SemanticClass{"wall", Role::kStructure, {2}}));
  EXPECT_THAT([&] { ReadClassMap(scratch.Write("c", "a: {ids: 1}\nb: {ids: 1}")); },
              ThrowsError("id 1 is listed twice"));
}

}  // namespace
}  // namespace cairn
