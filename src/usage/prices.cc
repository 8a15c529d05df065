#include "usage/prices.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/yaml.h"
#include "gpus/naming.h"

namespace gpumuster::usage {
namespace {

constexpr const char* kOtherModels = "default";
constexpr double kHighestPrice = 1e9;

bool isMemorySize(std::string_view word) {
  const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
  return digits > 0 && isAmong(std::array{"g", "gb", "gi", "gib"}, lowerCase(word.substr(digits)));
}

std::string priceKey(const std::string& model) {
  std::string words;
  for (const std::string_view word : split(model, " -_")) words.append(isMemorySize(word) ? "" : word) += ' ';
  const std::string name = modelName(words);
  return name.empty() ? lowerCase(model) : name;
}

// The series do not tell the sizes apart.
bool isOfOneSizeAmongSeveral(const std::string& model) {
  std::set<std::string> sizes;
  for (const CatalogEntry* entry : Catalog::builtIn().named("nvidia", priceKey(model))) sizes.insert(entry->memorySize);
  return sizes.size() > 1 && std::ranges::any_of(split(model, " -_"), isMemorySize);
}

Result<double> priceIn(const yaml::Node& entry) {
  const std::string text(trim(entry.text));
  const std::string key = printable(entry.key, 80);
  // In braces, "2,49" is a price of 2 and a key of 49.
  if (contains(text, ",") || (entry.isNull() && isDigits(entry.key)))
    return entry.error(fmt::format("the price {} has a comma; write it with a decimal point and nothing else, as 2.49",
                                   entry.isNull() ? "before " + key : "of " + key));
  const bool isPlain = text.find_first_not_of("0123456789.") == std::string::npos && std::ranges::count(text, '.') <= 1;
  const auto price = isPlain ? leadingNumber(text) : std::nullopt;
  if (!price || *price > kHighestPrice)
    return entry.error(
        fmt::format("the price of {} must be a plain number such as 2.49, for one card for one hour", key));
  return *price;
}

}  // namespace

Result<Prices> Prices::parse(std::string_view text) {
  const yaml::Node document = TRY(yaml::parse(text));
  if (document.kind != yaml::Node::Kind::Mapping) return invalid("it must have a line for each model, as 'h100: 2.49'");
  const bool isNested = document["prices"].isWritten();
  if (isNested) TRY(document.expectKeys({"currency", "prices"}));
  const yaml::Node& list = isNested ? document["prices"] : document;
  TRY(list.expect(yaml::Node::Kind::Mapping));

  Prices prices;
  prices.currency = upperCase(trim(document["currency"].text));
  const auto isLetter = [](char c) { return c >= 'A' && c <= 'Z'; };
  if (document["currency"].isWritten() &&
      !(prices.currency.size() == 3 && std::ranges::all_of(prices.currency, isLetter)))
    return document["currency"].error("the currency must be a code of three letters, such as USD");
  for (const yaml::Node& entry : list.children) {
    if (!isNested && entry.key == "currency") continue;
    if (isOfOneSizeAmongSeveral(entry.key))
      return entry.error(fmt::format("a model has one price for all its memory sizes; write {} as {}",
                                     printable(entry.key, 80), priceKey(entry.key)));
    const Entry read{TRY(priceIn(entry)), printable(entry.key, 80), entry.line};
    const auto [earlier, isNew] = prices.byModel_.emplace(priceKey(entry.key), read);
    if (!isNew && earlier->second.price != read.price)
      return entry.error(fmt::format("{} and {} are both the model {}, which can have only one price",
                                     earlier->second.written, read.written, printable(earlier->first, 80)));
  }
  if (prices.byModel_.empty()) return invalid("it holds no price; write a line for each model, as 'h100: 2.49'");
  return prices;
}

std::optional<double> Prices::of(const std::string& model) const {
  auto found = byModel_.find(priceKey(model));
  if (found == byModel_.end()) found = byModel_.find(kOtherModels);
  return found == byModel_.end() ? std::nullopt : std::optional(found->second.price);
}

std::vector<std::string> Prices::strangers(const Catalog& catalog, const std::set<std::string>& seen) const {
  std::vector<std::string> found;
  for (const auto& entry : byModel_) {
    const std::string& model = entry.first;
    const auto isOf = [&](const char* vendor) { return !catalog.named(vendor, model).empty(); };
    if (model != kOtherModels && std::ranges::none_of(std::array{"nvidia", "amd", "intel"}, isOf) &&
        std::ranges::none_of(seen, [&](const std::string& one) { return priceKey(one) == model; }))
      found.push_back(fmt::format("line {}: {}", entry.second.line, entry.second.written));
  }
  return found;
}

}  // namespace gpumuster::usage
