#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace hlojit {

// Runs each test in a new working folder, which holds the files of tests/tools/data.
class ScratchFolderTest : public testing::Test {
 protected:
  ScratchFolderTest() {
    std::filesystem::copy(HLOJIT_SOURCE_DIR "/tests/tools/data", folder_);
    std::filesystem::current_path(folder_);
  }
  ~ScratchFolderTest() override {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(folder_);
  }

  static void Write(const std::string& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }
  static std::string Read(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path folder_ = testing::TempDir() + "hlojit" + std::to_string(getpid());
};

}  // namespace hlojit
