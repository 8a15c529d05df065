#include <algorithm>
#include <map>
#include <new>
#include <pugixml.hpp>

#include "base/text.h"
#include "health/nvml_codes.h"
#include "health/parsers/captures.h"
#include "health/parsers/lines.h"
#include "health/parsers/smi_fields.h"

namespace gpumuster::health {
namespace {

constexpr std::size_t kMaxSmiBytes = 64 << 20;
constexpr std::size_t kMaxSmiDepth = 12;
// Tags and attributes in one look, each of which takes up to 128 bytes. A card has a few thousand.
constexpr std::ptrdiff_t kMaxSmiTags = 2'000'000;
constexpr std::string_view kNoHandle = "Unable to determine the device handle for ";

// With --loop, a card comes again and again; the last look counts.
struct SmiSampleBuilder : HealthSample {
  std::map<std::pair<std::string, std::string>, std::size_t> placeById;
  /// The place of the card that was added last.
  std::size_t latest = 0;
};

Result<> addSample(SmiSampleBuilder& healthSample, CardSample sample) {
  auto& cards = healthSample.cards;
  healthSample.latest =
      sample.id.empty()
          ? cards.size()
          : healthSample.placeById.try_emplace({sample.id.uuid, sample.id.pciAddress}, cards.size()).first->second;
  if (healthSample.latest == kMaxCards) return invalid("it describes more than {} cards", kMaxCards);
  (healthSample.latest == cards.size() ? cards.emplace_back() : cards[healthSample.latest]) = std::move(sample);
  return {};
}

void addElements(pugi::xml_node element, const std::string& section, std::size_t depth, SmiCard& card) {
  const std::string parent = depth == 0 ? "" : fieldName(element.name());
  for (const pugi::xml_node child : element.children()) {
    if (child.type() != pugi::node_element || depth == kMaxSmiDepth) continue;
    const std::string name = fieldName(child.name());
    card.add(section, parent, name, trim(child.child_value()));
    if (name != "supported_clocks") addElements(child, depth == 0 ? name : section, depth + 1, card);
  }
}

// `look` is a part of `text`.
Result<> readSmiSample(std::string_view text, std::string_view look, SmiSampleBuilder& healthSample) {
  if (std::ranges::count_if(look, [](char c) { return c == '<' || c == '='; }) > kMaxSmiTags)
    return invalid("one <nvidia_smi_log> has more than the limit of {} tags and attributes", kMaxSmiTags);
  pugi::xml_document document;
  const auto parsed = document.load_buffer(look.data(), look.size(), pugi::parse_default, pugi::encoding_utf8);
  if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (!parsed && parsed.status != pugi::status_no_document_element) {
    return invalid("line {}: the XML is broken or cut short ({}); save it with 'nvidia-smi -q -x'",
                   std::count(text.data(), look.data() + parsed.offset, '\n') + 1, parsed.description());
  }
  for (const pugi::xml_node log : document.children("nvidia_smi_log")) {
    for (const pugi::xml_node gpu : log.children("gpu")) {
      SmiCard card(gpu.attribute("id").value());
      addElements(gpu, "", 0, card);
      TRY(addSample(healthSample, std::move(card).take()));
    }
  }
  return {};
}

// One look at a time, since a tree takes many times the memory of its text.
Result<> readSmiXml(std::string_view text, SmiSampleBuilder& healthSample) {
  constexpr std::string_view kEnd = "</nvidia_smi_log>";
  for (std::string_view rest = text.substr(text.find("<nvidia_smi_log")); !rest.empty();) {
    const std::string_view look = rest.substr(0, cut(rest, kEnd).first.size() + kEnd.size());
    TRY(readSmiSample(text, look, healthSample));
    rest.remove_prefix(look.size());
  }
  return {};
}

Result<> readSmiText(std::string_view text, SmiSampleBuilder& healthSample) {
  std::optional<SmiCard> card;
  std::vector<std::pair<std::size_t, std::string>> headings;
  std::int64_t attached = 0;
  while (!text.empty()) {
    const std::string_view line = takeLine(text);
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent == std::string_view::npos) continue;
    const auto [label, value] = cut(line, " : ");
    if (trim(label) == "Attached GPUs") attached = parseInteger(trim(value)).value_or(0);
    if (const auto words = trim(line); words.starts_with("GPU ") && !canonicalPciAddress(words.substr(4)).empty()) {
      if (card) TRY(addSample(healthSample, std::move(*card).take()));
      card.emplace(words.substr(4));
      headings.clear();
      continue;
    }
    while (!headings.empty() && (headings.back().first >= indent || headings.size() > kMaxSmiDepth))
      headings.pop_back();
    std::string name = fieldName(label);
    if (card)
      card->add(headings.empty() ? "" : headings.front().second, headings.empty() ? "" : headings.back().second, name,
                trim(value));
    headings.emplace_back(indent, std::move(name));
  }
  if (card) TRY(addSample(healthSample, std::move(*card).take()));
  if (attached > std::ssize(healthSample.cards))
    healthSample.problem = fmt::format("it describes {} of {} attached cards", healthSample.cards.size(), attached);
  return {};
}

// "GPU 0: NAME (UUID: GPU-...)", and a line for each link.
Result<> readLinkStatus(std::string_view text, SmiSampleBuilder& healthSample) {
  while (!text.empty()) {
    const std::string_view line = trim(takeLine(text));
    if (line.starts_with("GPU ") && contains(line, " (UUID: ")) {
      const auto [product, uuid] = cut(cut(line, ": ").second, " (UUID: ");
      TRY(addSample(healthSample, {.id = {printable(cut(uuid, ")").first, 80)}, .product = printable(product, 200)}));
    }
    if (healthSample.cards.empty()) continue;
    Readings& readings = healthSample.cards[healthSample.latest].readings;
    if (line.starts_with("Link ") && (line.ends_with("/s") || contains(line, "inactive")))
      readings.add(Gauge::LinksUp, line.ends_with("/s") ? 1 : 0);
    if (contains(line, "all links are inActive")) readings.set(Gauge::LinksUp, 0);
    if (contains(line, "support")) readings.markInapplicable(Gauge::LinksUp);
  }
  return {};
}

// What it prints instead of a report, or before one.
Result<> readComplaints(std::string_view text, SmiSampleBuilder& healthSample) {
  for (text = headOf(text); !text.empty();) {
    const std::string_view line = takeLine(text);
    if (line.starts_with(kNoHandle)) {
      CardSample sample{.error = printable(line, 300)};
      for (const auto word : split(line.substr(kNoHandle.size()), " ")) {
        if (sample.id.empty()) sample.id.pciAddress = canonicalPciAddress(trim(word, "GPU:"));
      }
      // For a card that has fallen off the bus, it usually says only "Unknown Error".
      const bool isRefused = contains(line, "Permission") || contains(line, "blocked");
      const int code = errorCodeOf(line);
      sample.readings.set(Gauge::DriverError, code == kErrorUnknown && !isRefused ? kErrorLost : code);
      TRY(addSample(healthSample, std::move(sample)));
    } else if (line.starts_with("Failed to initialize NVML") || line.starts_with("NVIDIA-SMI has failed") ||
               line.starts_with("No devices were found")) {
      healthSample.problem = printable(line, 300);
      healthSample.driver = contains(line, "version mismatch") ? DriverTrouble::Mismatched
                            : contains(line, "communicate")    ? DriverTrouble::NotLoaded
                                                               : DriverTrouble::Refusing;
    }
  }
  return {};
}

}  // namespace

Capture readNvidiaSmi(std::string_view text) {
  if (trim(headOf(text)).starts_with('{')) return std::nullopt;
  const bool isXml = contains(headOf(text), "<nvidia_smi_log");
  const bool isText = hasLineWith(text, "==============NVSMI LOG") || hasLineWith(text, "Attached GPUs ") ||
                      (hasLineWith(text, "GPU 0000") && hasLineWith(text, "Product Name "));
  const bool isList = hasLineWith(text, "GPU 0: ") && contains(headOf(text), " (UUID: ");
  if ((isXml || isText || isList) && text.size() > kMaxSmiBytes)
    return invalid("nvidia-smi's output is larger than 64 MiB");
  SmiSampleBuilder healthSample;
  if (isXml || isText || isList) TRY((isXml ? readSmiXml : isText ? readSmiText : readLinkStatus)(text, healthSample));
  TRY(readComplaints(isXml ? text.substr(0, text.find("<nvidia_smi_log")) : text, healthSample));
  if (isXml || isText || isList || !healthSample.cards.empty() || !healthSample.problem.empty())
    return HealthSamples{static_cast<HealthSample&&>(healthSample)};
  if (hasLineWith(text, "| NVIDIA-SMI "))
    return invalid("nvidia-smi's table leaves out what health depends on; save 'nvidia-smi -q -x' instead");
  return std::nullopt;
}

}  // namespace gpumuster::health
