#include <algorithm>
#include <array>

#include "api/history/inquiry.h"
#include "api/select.h"
#include "base/text.h"
#include "usage/idleness.h"

namespace gpumuster::api {
namespace {

using usage::IdleHolder;

// How much further back than the period the start of an idle time is looked for.
constexpr Duration kLookBack = 14 * usage::kDay;
// Holders are those of the latest scrapes. The longer time is for a slow scrape interval.
constexpr std::array<Duration, 2> kPresents{1min, 5min};

struct IdleRow : IdleHolder {
  std::optional<double> cost;
};

struct IdleList {
  Source source;
  Coverage coverage;
  std::vector<IdleRow> pods;
  std::vector<IdleRow> unknown;
  double held = 0;
};

Result<> findPresent(Inquiry& inquiry, WallTime now, usage::Idleness& idleness) {
  for (const Duration length : kPresents) {
    // It lies within one hour, and so is one slice.
    const WallTime end = now - usage::roundDown(now, usage::kHour) < length ? usage::roundDown(now, usage::kHour) : now;
    bool isSeen = false;
    const auto take = [&](const usage::Slice& slice) {
      isSeen = slice.covered > 0;
      if (isSeen) idleness.setPresent(slice);
      return false;
    };
    TRY(inquiry.read({end - length, end}, usage::kHour, take));
    if (isSeen) return {};
  }
  return unavailable(
      "Prometheus does not know who has held GPUs in the last minutes; check that it scrapes gpumuster with a token "
      "that "
      "may get /metrics, or dcgm-exporter and kube-state-metrics");
}

Result<IdleList> listIdle(const Request& request) {
  const Duration length = TRY(usage::parseSpan(request["for"]).in("for"));
  if (length < 5min) return invalid("for must be 5m or more; 'gpumuster top' shows the load just now");
  Inquiry inquiry = TRY(Inquiry::of(request));
  const WallTime now = usage::roundDown(inquiry.now(), 1s);
  const usage::Period period{usage::roundDown(now - length, 1s), now};
  usage::Idleness idleness(period, static_cast<double>(parseInteger(request["below"]).value_or(1)) / 100);
  TRY(findPresent(inquiry, now, idleness));
  IdleList list;
  const auto addAll = [&](const usage::Slice& slice) {
    idleness.addEarlier(slice);
    return slice.window.since >= period.since || idleness.needsEarlier();
  };
  list.coverage = TRY(inquiry.read(period, usage::kHour, addAll, true));
  list.source = TRY(inquiry.source(list.coverage));
  if (idleness.needsEarlier()) TRY(inquiry.read({period.since - kLookBack, period.since}, usage::kHour, addAll, true));
  for (const IdleHolder& one : idleness.holders(true)) {
    const auto price = inquiry.priceOf(one.model);
    const double hours = usage::hoursIn(usage::Period{one.since, now}.seconds()) * one.held;
    list.pods.push_back({one, price ? std::optional(*price * hours) : std::nullopt});
    list.held += one.held;
  }
  for (const IdleHolder& one : idleness.holders(false)) list.unknown.push_back({one});
  if (!list.unknown.empty())
    list.source.remarks.push_back(fmt::format(
        "Not judged: {} whose load is not known for the whole period. That takes gpumuster-node with hostPID, or "
        "dcgm-exporter where cards are not shared.",
        counted(std::ssize(list.unknown), "pod")));
  return list;
}

Record<IdleList> idleRecord() {
  const auto holder =
      Record<IdleRow>("UnjudgedPod")
          .field("namespace", &IdleRow::namespaceName)
          .field("pod", &IdleRow::pod)
          .field("workload", [](const IdleRow& it) { return known(it.workload); })
          .field("node", &IdleRow::node)
          .field("model", [](const IdleRow& it) { return known(it.model == usage::kUnknown ? "" : it.model); })
          .field("held", &IdleRow::held, "It is in cards.");
  const auto idle = Record<IdleRow>("IdlePod")
                        .include(holder)
                        .field("idle_since", &IdleRow::since, "It has been idle for at least that long.")
                        .field("cost", &IdleRow::cost, "Of what it has held since then.");
  return sourcedRecord<IdleList>("Idle")
      .include(coverageRecord(), &IdleList::coverage)
      .field("held", &IdleList::held, "The cards that the idle pods hold.")
      .list("pods", &IdleList::pods, idle)
      .list("unknown", &IdleList::unknown, holder, "The pods that were not seen to work, and may have.");
}

std::string idleForText(Duration length) {
  const Duration rest = length % usage::kDay;
  return formatDuration(length) + (length >= 2 * usage::kDay && rest >= 1h ? fmt::format("{}h", rest / 1h) : "");
}

Printout idleText(const IdleList& list, Format format) {
  const bool hasCost = std::ranges::any_of(list.pods, [](const IdleRow& one) { return one.cost.has_value(); });
  Table table{{"NAMESPACE",
               "POD",
               "WORKLOAD",
               {"NODE", kAsDetail},
               "MODEL",
               "HELD",
               {"IDLE FOR", kAlways, "SECONDS"},
               {"IDLE SINCE", kAsDetail},
               {"COST", hasCost ? kAlways : kInCsv}}};
  for (const IdleRow& one : list.pods) {
    const usage::Period idle{one.since, list.coverage.period.until};
    table.rows.push_back({one.namespaceName, one.pod, one.workload, one.node, one.model, shareCell(one.held),
                          Cell::of(idle.seconds(), idleForText(idle.length())), secondText(one.since),
                          Cell::of(one.cost, one.cost ? fmt::format("{:.2f}", *one.cost) : "?")});
  }
  std::vector<std::string> unknown;
  for (const IdleRow& one : list.unknown) unknown.push_back(objectKey(one.namespaceName, one.pod));
  return {.table = std::move(table),
          .ifEmpty = fmt::format("No pod {} been idle for {}.\n", unknown.empty() ? "has" : "is known to have",
                                 formatDuration(list.coverage.period.length())),
          .totals = {{"pod", static_cast<double>(list.pods.size()), true}, {"held", list.held}},
          .after = unknown.empty() ? "" : sentence("It is not known of " + nameSome(unknown, 5) + '.', format)};
}

}  // namespace

View idleView() {
  return defineView(
      {.name = "idle",
       .summary = "List the pods that have held GPUs for a while without using them",
       .description =
           "The pods that hold GPUs now and have put no load on them in any hour of a period, whatever memory "
           "they hold. Those whose load is not known are listed apart, and are not known to be idle.",
       .example = "gpumuster idle --for 2d --prometheus http://localhost:9090",
       .tool = "list_idle_pods",
       .operationId = "listIdle",
       .parameters =
           std::vector<Parameter>{
               {.name = "for",
                .description = "For how long, such as 12h or 3d",
                .fallback = "24h",
                .valueName = "DURATION"},
               {.name = "below",
                .description = "The most load in an hour that counts as none, in percent of what is held",
                .type = Parameter::Type::Count,
                .fallback = "1",
                .most = 100}} +
           pastSelectionParameters() + sortParameter(),
       .rows = "pods",
       .permission = Permission::BeTenant,
       .periodParameter = "for",
       .isSearch = true,
       .unsummed = {"coverage"}},
      listIdle, idleRecord(), idleText);
}

}  // namespace gpumuster::api
