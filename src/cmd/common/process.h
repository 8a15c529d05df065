#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

// What both programs do as processes.
namespace gpumuster::cmd {

constexpr int kExitNo = 1;
constexpr int kExitBadUsage = 2;
constexpr int kExitUnknown = 3;

/// Logs a failure, and gives the exit status for the outcome.
int exitStatus(const Result<>& outcome);

/// If standard output is a file, it can from now on be no input.
void reserveStandardOutput();

/// From now on, running out of memory in any thread ends the process with a message about `inputs`, and no abort.
void exitWhenOutOfMemory(const std::string& inputs);

/// Writes a result to standard output, and flushes it.
Result<> print(std::string_view text);

/// Call before starting any thread: holds back SIGTERM and SIGINT for waitForTermination(), and stamps log lines.
void becomeDaemon();
void waitForTermination();

/// For a daemon that has started up: gives back what starting took, and from then on any freed block above
/// `slackBytes`.
void economizeOnMemory(int slackBytes);

}  // namespace gpumuster::cmd
