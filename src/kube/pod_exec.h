#pragma once

#include "kube/client.h"

namespace gpumuster::kube {

/// Sorts the messages of v4.channel.k8s.io into what a command printed and how it ended.
class ExecChannels {
 public:
  Result<> receive(std::string_view message);
  /// Fails unless the command's status has come.
  Result<ExecOutcome> finish() &&;

 private:
  ExecOutcome outcome_;
  std::string status_;
};

}  // namespace gpumuster::kube
