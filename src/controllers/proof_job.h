#pragma once

#include <optional>
#include <string>

#include "kube/api.h"
#include "repair/next_step.h"

namespace gpumuster::controllers {

/// The operator's own check of a repaired node: a Job that is made anew for each proof.
class ProofJob {
 public:
  /// Fails unless the text is the YAML of one Job.
  static Result<ProofJob> parse(std::string_view text);
  /// A dry run, so that a mistake shows before a node waits for it.
  Result<> tryOut(kube::Api& api, const std::string& home, const std::stop_token& stop) const;

  /// Makes the Job of the repair's present step if there is none, in `home` unless it names a namespace. Null until it
  /// has ended.
  Result<std::optional<repair::JobOutcome>> run(kube::Api& api, const std::string& home, const Node& node,
                                                const NodeRepair& repair, std::chrono::seconds timeout,
                                                const std::stop_token& stop) const;

 private:
  std::string json_;
};

}  // namespace gpumuster::controllers
