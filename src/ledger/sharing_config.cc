#include "ledger/sharing_config.h"

#include "ledger/schemes/definition.h"

namespace gpumuster::ledger {

std::vector<Shared<ConfigMap>> sharingConfigMaps(const Fleet& fleet) {
  std::vector<Shared<ConfigMap>> maps;
  for (const SchemeDefinition& one : allSchemes()) {
    if (one.findConfig != nullptr) maps.push_back(one.findConfig(fleet));
  }
  return maps;
}

SharingConfig sharingConfigOf(const Fleet& fleet) {
  SharingConfig config;
  for (const SchemeDefinition& one : allSchemes()) {
    if (one.readConfig != nullptr)
      config.byScheme[one.scheme] = one.readConfig(one.findConfig(fleet).get(), config.findings);
  }
  return config;
}

}  // namespace gpumuster::ledger
