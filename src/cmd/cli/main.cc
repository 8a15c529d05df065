#include <csignal>

#include "cmd/cli/groups/groups.h"
#include "node/child.h"

int main(int argc, char** argv) {
  if (const auto status = gpumuster::node::runIfChild(argc, argv)) return *status;
  std::signal(SIGPIPE, SIG_IGN);
  // A write past `ulimit -f` then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  namespace cmd = gpumuster::cmd;
  cmd::CommandLine line;
  cmd::addViewingCommands(line);
  cmd::addExplainingCommands(line);
  cmd::addPlanningCommands(line);
  cmd::addOperatingCommands(line);
  cmd::addServingCommands(line);
  cmd::addHelpingCommands(line);
  return line.run(argc, argv);
}
