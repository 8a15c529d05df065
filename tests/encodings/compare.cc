// compare-encodings pods|nodes JSON PROTOBUF: decodes one list from both files, prints each object that differs, and
// then the number of those that are equal.
#include <cstdio>

#include "base/files.h"
#include "kube/answers.h"
#include "kube/decode.h"
#include "model/pod_request.h"
#include "model/scheduling.h"

namespace gpumuster {
namespace {

Result<std::vector<Object>> decodeList(ObjectKind kind, const std::string& path) {
  std::vector<Object> objects;
  const auto decode = [&](std::string_view item) -> Result<> {
    objects.push_back(TRY(kube::decodeObject(kind, item)));
    return {};
  };
  kube::ListSplitter splitter(kube::protobuf::schemaOf(kind), decode, [](std::string_view) { return Result<>(); });
  const std::string bytes = TRY(readFile(path, 1 << 30));
  TRY(splitter.feed(bytes));
  TRY(splitter.finish());
  return objects;
}

template <class T>
bool pointToEqual(const Shared<T>& a, const Shared<T>& b) {
  return a && b ? *a == *b : a == b;
}

bool areEqual(const Pod& a, Pod b) {
  if (!a.devices || !b.devices) return a == b;
  PodDevices devices = *std::exchange(b.devices, a.devices);
  return a == b && pointToEqual(std::exchange(devices.placement, a.devices->placement), a.devices->placement) &&
         pointToEqual(std::exchange(devices.parts, a.devices->parts), a.devices->parts) && devices == *a.devices;
}

Result<> compare(ObjectKind kind, const std::string& jsonPath, const std::string& protobufPath) {
  const std::vector<Object> first = TRY(decodeList(kind, jsonPath));
  const std::vector<Object> second = TRY(decodeList(kind, protobufPath));
  if (first.size() != second.size()) return invalid("{} objects against {}", first.size(), second.size());
  std::size_t equal = 0;
  for (std::size_t at = 0; at < first.size(); ++at) {
    const bool isEqual = kind == kindOf<Pod>() ? areEqual(first[at].get<Pod>(), second[at].get<Pod>())
                                               : first[at].get<Node>() == second[at].get<Node>();
    isEqual ? void(++equal) : fmt::print("{} differs\n", first[at].key());
  }
  fmt::print("{} equal\n", equal);
  return {};
}

}  // namespace
}  // namespace gpumuster

int main(int argc, char** argv) {
  using namespace gpumuster;
  if (argc != 4) return 2;
  const auto outcome = compare(std::string_view(argv[1]) == "pods" ? kindOf<Pod>() : kindOf<Node>(), argv[2], argv[3]);
  if (!outcome) std::puts(outcome.error().message.c_str());
  return outcome ? 0 : 1;
}
