// Gives googletest tests that pass, fail, throw and are skipped.
#include <gtest/gtest.h>

#include <stdexcept>

TEST(Strings, Differ) { EXPECT_STREQ("one\ntwo\n", "one\nthree\n"); }
TEST(Numbers, AreNear) { EXPECT_NEAR(1.0, 1.05, 0.1); }
TEST(Exceptions, Escape) { throw std::runtime_error("escaped"); }
TEST(Skipping, Skips) { GTEST_SKIP() << "not today"; }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS() != 1;
}
