#include "cmd/cli/watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "cluster/forbidden_kinds.h"
#include "cmd/common/process.h"
#include "sources/fleet_follower.h"

namespace gpumuster::cmd {
namespace {

// Changes come in bursts, and nobody reads faster than this.
constexpr Duration kShortestFrame = 200ms;
// Ages change, and silence is not an event.
constexpr Duration kLongestFrame = 5s;

// For a source that is asked, and tells of no change by itself.
constexpr Duration kPollInterval = 2s;

// So that the header stays in sight.
std::string clippedToTerminal(std::string text) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 4) return text;
  const std::int64_t more = std::ranges::count(text, '\n') - (size.ws_row - 2);
  if (more <= 1) return text;
  std::size_t end = 0;
  for (int line = 0; line < size.ws_row - 2; ++line) end = text.find('\n', end) + 1;
  return text.substr(0, end) + fmt::format("... and {} more lines\n", more);
}

class Screen {
 public:
  explicit Screen(api::Format format)
      : format_(format), redraws_(format == api::Format::Table && isatty(STDOUT_FILENO) == 1) {}

  void show(std::string text) {
    isBlank_ = false;
    if (!std::exchange(isOld_, false) && text == shown_) return;
    const char* separator = shown_.empty() || format_ == api::Format::Json ? ""
                            : format_ == api::Format::Yaml                 ? "---\n"
                                                                           : "\n";
    shown_ = std::move(text);
    draw(separator, "");
  }

  [[nodiscard]] bool isBlank() const { return isBlank_; }

  // What is shown stays, marked as old.
  void showGap(const std::string& reason) {
    if (redraws_) draw("", "Out of date: " + reason + "\n\n");
    if (!redraws_ && !isOld_) log::warning("the last output is out of date: {}", reason);
    isOld_ = true;
  }

 private:
  // With no reader left, it ends as for a signal. Long lines are cut, and not wrapped.
  void draw(const char* separator, const std::string& banner) const {
    const auto printed = print(redraws_ ? "\x1b[H\x1b[2J\x1b[?7l" + clippedToTerminal(banner + shown_) + "\x1b[?7h"
                                        : separator + shown_);
    if (exitStatus(printed) != 0 || std::ferror(stdout) != 0) kill(getpid(), SIGTERM);
  }

  const api::Format format_;
  const bool redraws_;
  std::string shown_;
  bool isOld_ = false;
  bool isBlank_ = true;
};

// One target's fleet, kept current.
class Followed {
 public:
  Followed(sources::DataSources dataSources, const Inputs& inputs, const akash::LabelSettings& settings,
           Wakeup& changed)
      : settings_(settings.akash()), follower_(std::move(dataSources), inputs.sources.scan, {15s, 5s, 30s}, problems_) {
    for (const kube::Use use : {kube::Use::Fleet, kube::Use::Ledger, kube::Use::Jobs, kube::Use::Repair})
      follower_.fleet().subscribe(kube::kindsFor(use), [&](const auto&) { changed.notify(); });
    follower_.fleet().doWithoutForbiddenKinds();
  }

  [[nodiscard]] sources::FleetFollower& follower() { return follower_; }

  /// Fails with Expired while the fleet is incomplete or old.
  Result<api::Answer> ask(const api::View& view, const Labels& arguments, const std::stop_token& stop) {
    const auto stale = follower_.staleness();
    if (const auto gap = follower_.fleet().ledgerGap()) return Error{ErrorKind::Expired, gap->reason};
    if (stale) return Error{ErrorKind::Expired, fmt::format("{}, since {}", stale->reason, secondText(stale->since))};
    api::ViewContext context = api::contextOf(follower_.fleet().fleet(), settings_, *follower_.sources());
    context.caches = caches_;
    return api::ask(view, arguments, api::permitAll, api::backendOf(context), stop);
  }

 private:
  Shared<akash::Settings> settings_;
  std::shared_ptr<api::ViewCaches> caches_ = std::make_shared<api::ViewCaches>();
  log::Problems problems_;
  sources::FleetFollower follower_;
};

// Null if its user may not list nodes. It is then asked again and again, as far as their rights allow.
Result<std::shared_ptr<Followed>> follow(const Inputs& inputs, bool mustAnswer, Wakeup& changed) {
  const akash::LabelSettings settings = TRY(loadLabelSettings(inputs));
  sources::DataSources dataSources = TRY(sources::selectSources(inputs.sources));
  if (!dataSources.cluster && !dataSources.local && !dataSources.prometheus.isNamed() && dataSources.filesStamp.empty())
    return invalid("--watch needs a cluster, --local or files, since a pipe cannot be read again");
  if (dataSources.cluster && mustAnswer) {
    // As without --watch, a cluster that cannot be reached at the start is an error.
    const auto reply = dataSources.cluster->call({.path = kube::Collection::of(kindOf<Node>()).url("limit=1")}, {});
    if (!reply) return cluster::isForbidden(reply.error()) ? Result<std::shared_ptr<Followed>>() : reply.error();
  }
  return std::make_shared<Followed>(std::move(dataSources), inputs, settings, changed);
}

}  // namespace

Result<> runWatch(const api::View& view, const Presentation& presentation, const Labels& arguments,
                  const Targets& targets) {
  if (view.readsHistory(arguments)) return invalid("--watch does not go with history; 'gpumuster top' is live");
  Wakeup changed;
  std::vector<std::shared_ptr<Followed>> followed;
  std::optional<Error> failure;
  const Asker asker = askerFor(targets, [&](const Inputs& given) -> Asker {
    const Inputs inputs = view.isOfHealth ? forHealth(given) : given;
    const auto one = follow(inputs, !targets.areSeveral, changed);
    if (!one) failure = one.error();
    if (!one || !*one) return readingAsker(inputs, {.isInteractive = false});
    return std::bind_front(&Followed::ask, followed.emplace_back(*one));
  });
  if (failure) return *failure;
  const bool isPolled = followed.size() < targets.each.size();
  becomeDaemon();
  for (const auto& one : followed) {
    TRY(one->follower().prepare());
    cluster::ClusterWatch* watch = one->follower().watch();
    if (watch != nullptr && view.needsJobs) watch->addAuxiliary(kube::Use::Jobs);
    if (watch != nullptr && view.needsRepairs) watch->addAuxiliary(kube::Use::Repair);
  }

  Screen screen(presentation.format);
  Result<> outcome;
  const auto refresh = [&](const std::stop_token& stop) {
    const auto answer = asker(view, arguments, stop);
    if (stop.stop_requested()) return kLongestFrame;
    if (answer) {
      screen.show(answer->render(presentation.format, presentation.style));
    } else if (!screen.isBlank()) {
      screen.showGap(answer.error().message);
    } else if (answer.error().kind == ErrorKind::Expired) {
      return kLongestFrame;
    } else {
      // As without --watch, a node that is not there at the start is an error.
      outcome = answer.error();
      kill(getpid(), SIGTERM);
    }
    sleepFor(isPolled ? kPollInterval : kShortestFrame, stop);
    return isPolled ? 0ms : kLongestFrame;
  };
  {
    Loops loops;
    for (const auto& one : followed) one->follower().start(loops);
    loops.start(refresh, &changed);
    waitForTermination();
  }
  return outcome;
}

}  // namespace gpumuster::cmd
