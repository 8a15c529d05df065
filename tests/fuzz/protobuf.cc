#include "base/json.h"
#include "inputs.h"
#include "invariants.h"
#include "kube/answers.h"
#include "kube/api.h"
#include "kube/decode.h"

namespace gpumuster::fuzz {
namespace {

using Notes = std::vector<std::string>;

Result<> note(ObjectKind kind, std::string_view text, Notes& notes) {
  // A Node's managedFields are JSON already, and are passed on as they are.
  require(kind == kindOf<Node>() || text.empty() || Json::accept(text), "protobuf becomes JSON");
  const auto object = kube::decodeObject(kind, text);
  notes.push_back(object ? object->key() : object.error().message);
  return {};
}

template <class Read>
void requireSameInPieces(std::string_view bytes, const Read& read) {
  require(read(std::vector{bytes}) == read(piecesOf(bytes)), "any cutting into pieces gives the same objects");
}

template <class Splitter>
void feed(Splitter splitter, const std::vector<std::string_view>& pieces, Notes& notes) {
  const bool isRead = std::ranges::all_of(pieces, [&](std::string_view piece) { return !!splitter.feed(piece); });
  notes.emplace_back(isRead && splitter.finish() ? "whole" : "broken");
}

template <class T>
void checkList(std::string_view bytes) {
  if (!bytes.starts_with('k')) return;
  requireSameInPieces(bytes, [](const std::vector<std::string_view>& pieces) {
    Notes notes;
    const auto receive = [&](std::string_view text) { return note(kindOf<T>(), text, notes); };
    feed(kube::ListSplitter(kube::protobuf::schemaOf(kindOf<T>()), receive, receive), pieces, notes);
    return notes;
  });
}

void checkEvents(std::string_view bytes) {
  if (!bytes.starts_with('\0')) return;
  requireSameInPieces(bytes, [](const std::vector<std::string_view>& pieces) {
    Notes notes;
    const auto receive = [&](const kube::protobuf::Event& event) { return note(kindOf<Pod>(), event.object, notes); };
    feed(kube::EventSplitter(kube::protobuf::schemaOf(kindOf<Pod>()), receive), pieces, notes);
    return notes;
  });
}

void checkRefusal(std::string_view bytes) {
  const auto status = kube::protobuf::unwrapToJson(bytes, kube::protobuf::statusSchema());
  require(!status || Json::accept(*status), "a Status becomes JSON");
}

}  // namespace

void protobuf(std::string_view bytes) {
  dispatch(bytes,
           {{"pods", checkList<Pod>}, {"nodes", checkList<Node>}, {"events", checkEvents}, {"refusal", checkRefusal}});
}

}  // namespace gpumuster::fuzz
