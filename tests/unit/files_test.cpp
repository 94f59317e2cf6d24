#include "support/files.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "support/text.h"
#include "write/json_output.h"

namespace autoprof {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  Files() { EXPECT_TRUE(mkdtemp(folder.data())); }
  ~Files() override { fs::remove_all(folder); }

  std::string folder = testing::TempDir() + "autoprof-XXXXXX";
};

TEST_F(Files, UnpublishedFileLeavesNothing) {
  {
    NewFile file(folder + "/a");
    file.write("half");
    EXPECT_FALSE(fs::exists(file.path()));
  }
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(Files, PublishingNeverReplacesAFile) {
  NewFile first(folder + "/a");
  first.write("first");
  first.publish();
  NewFile second(folder + "/a");
  second.write("second");
  EXPECT_THROW(second.publish(), std::system_error);
  EXPECT_EQ(readSmallFile(folder + "/a"), "first");
}

TEST_F(Files, HostsFileUnderOurDescriptorIsLeftAlone) {
  const int ours = dup(STDERR_FILENO);
  close(ours);
  NewFile file(folder + "/trace");
  file.write("one ");
  close(ours);
  ASSERT_EQ(open((folder + "/host").c_str(), O_WRONLY | O_CREAT, 0600), ours);
  file.write("two");
  file.publish();
  EXPECT_EQ(close(ours), 0);
  EXPECT_EQ(readSmallFile(folder + "/trace"), "one two");
  EXPECT_EQ(readSmallFile(folder + "/host"), "");
}

TEST(Paths, TildeIsTheHomeFolder) {
  setenv("HOME", "/home/someone", 1);
  EXPECT_EQ(absolutePath("~/./traces/"), "/home/someone/traces");
  EXPECT_EQ(absolutePath("/a/~b"), "/a/~b");
}

TEST(Paths, NamesStayInsideOneFolder) {
  EXPECT_EQ(fileNamePart("../../etc"), "_._.._etc");
  EXPECT_EQ(fileNamePart("ns::run<int> $(x)"), "ns_run_int_x_");
  EXPECT_EQ(fileNamePart("größe\xff"), "größe_");
  EXPECT_EQ(fileNamePart(std::string(500, 'a')).size(), 100U);
}

TEST(Text, GlobsMatchWholeNames) {
  EXPECT_TRUE(matchesGlob("Train step *", "Train step 12"));
  EXPECT_TRUE(matchesGlob("*a*b?", "xaabab!"));
  EXPECT_TRUE(matchesGlob("operator[]", "operator[]"));
  EXPECT_FALSE(matchesGlob("step", "steps"));
}

TEST(Json, StringsAreStrictForAnyBytes) {
  EXPECT_EQ(jsonString("a\"b\\c\n\x01"), R"("a\"b\\c\u000a\u0001")");
  EXPECT_EQ(jsonString("é😀"), "\"é😀\"");
  // Overlong, a surrogate, and cut short.
  EXPECT_EQ(jsonString("\xc0\xaf"), R"("\ufffd\ufffd")");
  EXPECT_EQ(jsonString("\xed\xa0\x80"), R"("\ufffd\ufffd\ufffd")");
  EXPECT_EQ(jsonString("\xe2\x82"), R"("\ufffd\ufffd")");
}

TEST(Json, TimesKeepEveryNanosecond) {
  std::string text;
  JsonOutput out([&](std::string_view bytes) { text += bytes; });
  out.write(Micros{7'889'237'999'999'007}, " ", Micros{-50}, " ", Micros{0});
  out.flush();
  EXPECT_EQ(text, "7889237999999.007 -0.050 0.000");
}

}  // namespace
}  // namespace autoprof
