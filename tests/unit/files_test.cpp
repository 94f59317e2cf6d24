#include "support/files.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <clocale>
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

TEST(Text, GlobsHaveRanges) {
  EXPECT_TRUE(matchesGlob("layer[0-3]", "layer2"));
  EXPECT_FALSE(matchesGlob("layer[0-3]", "layer4"));
  EXPECT_TRUE(matchesGlob("[0-9a-f][!a-z]", "cX"));
  EXPECT_TRUE(matchesGlob("[train] step [0-9]*", "[train] step 12"));
}

TEST(Text, GlobsWithBracketsAndBackslashesMatchWhatTheFirstReleaseMatched) {
  EXPECT_TRUE(matchesGlob("iter[*]", "iter[12]"));
  EXPECT_TRUE(matchesGlob("layers[0-3]*", "layers[0-3].norm"));
  EXPECT_TRUE(matchesGlob("[[:alpha:]] [", "[[:alpha:]] ["));
  EXPECT_TRUE(matchesGlob(R"(C:\*\)", R"(C:\data\)"));
  EXPECT_FALSE(matchesGlob("layer[3]", "layer3"));
  EXPECT_FALSE(matchesGlob("[train]*", "attention"));
  EXPECT_FALSE(matchesGlob("[data-load]*", "attention"));
}

TEST(Text, GlobsIgnoreTheHostsLocale) {
  const locale_t utf8 = newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  ASSERT_TRUE(utf8);
  const locale_t previous = uselocale(utf8);
  EXPECT_TRUE(matchesGlob("caf??", "café"));
  EXPECT_FALSE(matchesGlob("caf?", "café"));
  EXPECT_TRUE(matchesGlob("é*", "é\xff"));
  EXPECT_EQ(uselocale(previous), utf8);
  freelocale(utf8);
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
