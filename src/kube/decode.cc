#include "kube/decode.h"

#include <ranges>

#include "base/text.h"
#include "kube/kind_table.h"
#include "ledger/schemes/definition.h"

namespace gpumuster::kube {

Result<Object> decodeObject(ObjectKind kind, std::string_view object) {
  const Kind& info = infoOf(kind);
  Object decoded;
  const auto decode = [&](json::Value root) { decoded = info.decode({root, object, ledger::isSharingKey}); };
  if (const auto parsed = json::read(object, decode); !parsed) {
    const Identity identity = decodeIdentity(object).value_or(Identity{.name = "(unnamed)"});
    return parsed.error().in(fmt::format("{} {}", info.name, objectKey(identity.namespaceName, identity.name)));
  }
  if (const std::string key = decoded.key(); key.empty() || key.ends_with('/'))
    return invalid("a {} has no metadata.name", info.name);
  return decoded;
}

std::optional<ObjectKind> objectKindOf(const Identity& identity) {
  // From the end, where the kinds are that only one name has.
  for (const Kind& info : std::views::reverse(allKinds())) {
    if (info.name != identity.kind || (!info.onlyName.empty() && info.onlyName != identity.name)) continue;
    // Other projects have kinds of the same names, such as Longhorn's Node.
    const bool isEarlier = isAmong(info.otherVersions, identity.apiVersion);
    if ((identity.apiVersion.empty() && !(info.isAuxiliary() && info.isOptional)) ||
        identity.apiVersion == info.apiVersion || isEarlier)
      return info.id;
  }
  return std::nullopt;
}

}  // namespace gpumuster::kube
