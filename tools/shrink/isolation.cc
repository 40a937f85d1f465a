#include "hlojit/tools/shrink/isolation.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/exceptions_to_status.h"

namespace hlojit {
namespace {

int WaitFor(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string ReadAll(int fd) {
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t size = 0; (size = read(fd, block.data(), block.size())) > 0;) {
    text.append(block.data(), size);
  }
  return text;
}

// The status's code becomes the exit status, and its message goes to `fd`.
[[noreturn]] void RunChild(const std::function<absl::Status()>& check, int seconds, int fd) {
  const rlimit no_core_file = {};
  setrlimit(RLIMIT_CORE, &no_core_file);
  alarm(seconds);
  const absl::Status status = ExceptionsToStatus(check);
  dprintf(fd, "%s", std::string(status.message()).c_str());
  _exit(status.raw_code());
}

}  // namespace

absl::Status RunIsolated(const std::function<absl::Status()>& check, int seconds) {
  std::array<int, 2> ends;
  if (pipe(ends.data()) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  const pid_t child = fork();
  if (child == 0) RunChild(check, seconds, ends[1]);
  const int fork_error = errno;
  close(ends[1]);
  const std::string message = ReadAll(ends[0]);
  close(ends[0]);
  if (child < 0) return absl::ErrnoToStatus(fork_error, "cannot start a process");
  const int status = WaitFor(child);
  if (WIFEXITED(status)) return {static_cast<absl::StatusCode>(WEXITSTATUS(status)), message};
  if (WTERMSIG(status) == SIGALRM) {
    return absl::DeadlineExceededError(absl::StrCat("no result after ", seconds, " seconds"));
  }
  return absl::AbortedError(absl::StrCat("crashed: ", strsignal(WTERMSIG(status))));
}

absl::Status RunScript(const std::string& command, const std::string& argument) {
  // What a shell exits with if a command is not executable, or not there.
  constexpr int kCannotExecute = 126;
  constexpr int kNotFound = 127;
  const std::string line = command + " \"$1\"";
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "cannot start a process");
  if (child == 0) {
    const int null = open("/dev/null", O_RDWR);
    for (int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);
    execl("/bin/sh", "sh", "-c", line.c_str(), "sh", argument.c_str(), nullptr);
    _exit(kNotFound);
  }
  const int status = WaitFor(child);
  if (status == 0) return absl::OkStatus();
  if (WIFEXITED(status) &&
      (WEXITSTATUS(status) == kCannotExecute || WEXITSTATUS(status) == kNotFound)) {
    return absl::NotFoundError(absl::StrCat("the shell cannot run '", command, "'"));
  }
  return absl::FailedPreconditionError(absl::StrCat("'", command, "' fails"));
}

}  // namespace hlojit
