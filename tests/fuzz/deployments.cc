#include "akash/inventory_reader.h"
#include "akash/sdl/render.h"
#include "akash/sdl/wire.h"
#include "akash/supply.h"
#include "api/records/diagnostics.h"
#include "api/views/fit.h"
#include "base/files.h"
#include "fit/fit.h"
#include "invariants.h"
#include "sources/workload_file.h"
#include "targets.h"

namespace gpumuster::fuzz {
namespace {

fit::Supply smallProvider() {
  const auto free = [](std::int64_t amount) { return akash::ResourcePair{Quantity::of(amount)}; };
  const CatalogEntry t4{"", "", "nvidia", "t4", "PCIe", "16Gi"};
  const CatalogEntry h100{"", "", "nvidia", "h100", "SXM5", "80Gi"};
  const std::int64_t gibibyte = 1 << 30;
  const akash::Inventory inventory{{{"a",
                                     free(8),
                                     free(32 * gibibyte),
                                     {Quantity::of(3), Quantity::of(1)},
                                     free(100 * gibibyte),
                                     {},
                                     {t4, h100, h100},
                                     {"beta3"}},
                                    {"b", free(6), free(16 * gibibyte), free(0), free(100 * gibibyte)}},
                                   {{"beta3", free(50 * gibibyte)}},
                                   free(1)};
  return akash::supplyOf({}, {}, &inventory);
}

void exerciseDeployment(const std::string& text, sdl::Dialect dialect) {
  const sdl::Outcome outcome = sdl::parse(text, {dialect});
  require(outcome.deployment.has_value() != outcome.diagnostics.hasErrors(),
          "a deployment comes exactly without errors");
  api::renderCheck(outcome.diagnostics, "file", "", api::Format::Table);
  if (!outcome.deployment) return;
  toJsonText(sdl::groupsJson(*outcome.deployment));
  if (!outcome.deployment->hasManifest) return;
  sdl::versionOf(*outcome.deployment, dialect);
  for (const Json& object : sdl::render(*outcome.deployment, {"tenant"}).value_or(sdl::Rendering()).objects) {
    require(yaml::parse(toYamlText(object)).has_value(), "what is rendered is YAML");
  }
}

}  // namespace

void deployments(std::string_view bytes) {
  const auto text = decodeSavedText(std::string(bytes), sdl::kMaxFileBytes);
  if (!text) return;
  exerciseDeployment(*text, sdl::Dialect::Go);
  exerciseDeployment(*text, sdl::Dialect::Ts);
  if (const auto inventory = akash::readInventory(*text); inventory && *inventory)
    akash::supplyOf({}, {}, &**inventory);

  static const fit::Supply supply = smallProvider();
  const auto file = sources::readWorkload(*text, {}, "");
  if (!file || !file->workload) return;
  const fit::Answer answer = fit::decide(*file->workload, supply, {100'000, true});
  require(answer.fits == true ? !answer.placements.empty() : !answer.reasons.empty(),
          "an answer has a placement or a reason");
  requireAnswer(api::fitAnswer(answer, file->diagnostics, ""));
}

}  // namespace gpumuster::fuzz
