#include "views/fit.h"

#include <set>
#include <span>

#include "base/text.h"
#include "views/diagnostics.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

std::span<const fit::Placement> surePlacements(const fit::Answer& answer) {
  return answer.fits == true ? answer.placements : std::span<const fit::Placement>();
}

// The changes that concern the reason's services.
std::string actionFor(const fit::Reason& reason, const fit::Answer& answer) {
  std::vector<std::string> steps;
  for (const auto& change : answer.changes) {
    if (isAmong(reason.services, cut(change.service, "+").first)) steps.push_back(change.summary);
  }
  return join(steps, "; ");
}

Table placementTable(const fit::Answer& answer) {
  std::set<std::string_view> groups;
  for (const auto& one : answer.placements) groups.insert(one.group);
  Table table{{"SERVICE", "NODE", "COUNT", "GPU"}};
  for (const auto& one : surePlacements(answer)) {
    table.rows.push_back({groups.size() > 1 && !one.group.empty() ? one.group + '/' + one.service : one.service,
                          one.node, std::to_string(one.count), one.gpu.model});
  }
  return table;
}

std::string headline(const fit::Answer& answer) {
  if (answer.fits != true) return answer.fits ? "It does not fit." : "Undecided.";
  if (!answer.copies) return "It fits.";
  return fmt::format("It fits. There is room for {}{} {}.", answer.copies->isExact ? "" : "at least ",
                     answer.copies->count, answer.copies->count == 1 ? "copy" : "copies");
}

}  // namespace

Json answerJson(const fit::Answer& answer) {
  const auto placement = [](const fit::Placement& one) {
    return Json{{"service", one.service}, {"group", orNull(one.group)},           {"node", one.node},
                {"count", one.count},     {"gpu_vendor", orNull(one.gpu.vendor)}, {"gpu_model", orNull(one.gpu.model)}};
  };
  const auto nearNode = [](const fit::NearNode& one) { return Json{{"node", one.node}, {"lacks", one.lacks}}; };
  const auto reason = [&](const fit::Reason& one) {
    return Json{{"code", one.code},
                {"constraints", one.constraints},
                {"services", one.services},
                {"summary", one.summary},
                {"nearest", jsonArray(one.nearest, nearNode)},
                {"action", orNull(actionFor(one, answer))}};
  };
  const auto change = [](const fit::Change& one) {
    return Json{{"service", one.service},
                {"what", one.what},
                {"from", orNull(one.from)},
                {"to", orNull(one.to)},
                {"summary", one.summary}};
  };
  Json document{{"fits", orNull(answer.fits)},
                {"placements", jsonArray(surePlacements(answer), placement)},
                {"reasons", jsonArray(answer.reasons, reason)},
                {"changes", jsonArray(answer.changes, change)},
                {"unchecked", jsonArray(answer.unchecked, [](const fit::Unchecked& one) {
                   return Json{{"check", one.check}, {"reason", one.reason}};
                 })}};
  if (answer.copies) {
    document["copies"] = answer.copies->count;
    document["copies_exact"] = answer.copies->isExact;
  }
  return document;
}

std::string renderFit(const fit::Answer& answer, const sdl::Diagnostics& diagnostics, const std::string& source,
                      Format format) {
  if (isDocument(format)) {
    Json document = answerJson(answer);
    document["warnings"] = diagnosticsJson(diagnostics, false);
    document["source"] = source;
    return renderDocument(document, format);
  }
  if (format == Format::Csv) return renderTable(placementTable(answer), format);

  std::string text = headline(answer) + '\n';
  if (answer.fits == true) text += '\n' + renderTable(placementTable(answer), format);
  if (!answer.reasons.empty()) text += heading("Why", format);
  for (const auto& reason : answer.reasons) {
    text += listItem(reason.summary, format);
    for (const auto& near : reason.nearest) text += listItem(near.node + ": " + join(near.lacks, "; "), format, 1);
  }
  if (!answer.changes.empty())
    text +=
        heading(answer.changes.size() == 1 ? "It would fit with this change" : "It would fit with all of these changes",
                format);
  for (const auto& change : answer.changes) text += listItem(change.summary, format);
  return text + uncheckedText(answer, format) + sourceFooter(source, format);
}

std::string uncheckedText(const fit::Answer& answer, Format format) {
  std::string text = answer.unchecked.empty() ? "" : heading("Not checked", format);
  for (const auto& unchecked : answer.unchecked) text += listItem(unchecked.reason, format);
  return text;
}

}  // namespace gpumuster::views
