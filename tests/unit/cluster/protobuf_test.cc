#include "base/json.h"
#include "kube/answers.h"
#include "kube/decode.h"
#include "kube/kind_table.h"
#include "support.h"

namespace gpumuster::kube {
namespace {

std::string field(int number, const std::string& bytes) {
  std::string head;
  for (std::size_t value : {static_cast<std::size_t>(number * 8 + 2), bytes.size()}) {
    for (; value >= 0x80; value >>= 7) head += static_cast<char>(value | 0x80);
    head += static_cast<char>(value);
  }
  return head + bytes;
}

std::string wrapped(const std::string& message) {
  return std::string(protobuf::kMagic) + field(1, field(2, "Pod")) + field(2, message);
}

std::string pod(const std::string& name, const std::string& note = std::string(200, 'x')) {
  return field(1, field(1, name) + field(12, field(1, "note") + field(2, note))) + field(99, "of a later version");
}

std::string framed(const std::string& type, const std::string& message) {
  const std::string event = field(1, type) + field(2, field(1, wrapped(message)));
  return std::string{0, 0, static_cast<char>(event.size() >> 8), static_cast<char>(event.size())} + event;
}

Result<std::vector<std::string>> readList(std::string_view bytes, std::size_t pieceSize) {
  std::vector<std::string> seen;
  const auto note = [&](std::string_view text) -> Result<> {
    const Identity identity = TRY(decodeIdentity(text));
    seen.push_back(identity.name + identity.resourceVersion);
    return {};
  };
  ListSplitter splitter(protobuf::schemaOf(kindOf<Pod>()), note, note);
  for (std::size_t at = 0; at < bytes.size(); at += pieceSize) TRY(splitter.feed(bytes.substr(at, pieceSize)));
  TRY(splitter.finish());
  return seen;
}

std::string list() { return wrapped(field(1, field(2, "42")) + field(2, pod("a")) + field(2, pod("b"))); }

TEST(Protobuf, AListReadsTheSameInPiecesOfAnySize) {
  for (std::size_t size = 1; size <= list().size(); ++size)
    ASSERT_EQ(readList(list(), size).value_or(std::vector<std::string>()), (std::vector<std::string>{"42", "a", "b"}));
}

TEST(Protobuf, AListThatIsCutAnywhereIsNotWhole) {
  for (std::size_t size = 1; size < list().size(); ++size) ASSERT_FALSE(readList(list().substr(0, size), 7)) << size;
}

TEST(Protobuf, TextThatIsNotUtf8DoesNotHideItsPod) {
  const auto text = protobuf::toJson(pod("a", "\xff\"\\\n"), protobuf::schemaOf(kindOf<Pod>()));
  EXPECT_EQ(Json::parse(text.value_or(""))["metadata"]["annotations"]["note"], "�\"\\\n");
  EXPECT_TRUE(decodeObject(kindOf<Pod>(), text.value_or("")));
}

TEST(Protobuf, AWatchGivesWholeEventsAndAStatusForAnError) {
  std::vector<std::string> seen;
  EventSplitter splitter(protobuf::schemaOf(kindOf<Pod>()), [&](const protobuf::Event& event) {
    seen.push_back(event.type + event.object);
    return Result<>();
  });
  const std::string events =
      framed("ADDED", pod("a", "b")) + framed("ERROR", "\x30\x9a\x03") + framed("DELETED", pod("a"));
  for (const char byte : events.substr(0, events.size() - 1)) ASSERT_TRUE(splitter.feed({&byte, 1}));
  EXPECT_THAT(seen,
              ElementsAre(R"(ADDED{"metadata":{"name":"a","annotations":{"note":"b"}}})", R"(ERROR{"code":410})"));
  EXPECT_FALSE(splitter.finish());
}

const protobuf::Field* fieldNamed(protobuf::Schema schema, const std::string& name) {
  for (const protobuf::Field& one : schema) {
    if (one.name == name) return &one;
    if (one.type != protobuf::Field::Type::Inline) continue;
    if (const auto* found = fieldNamed({one.members, one.memberCount}, name)) return found;
  }
  return nullptr;
}

void expectFields(const Json& wanted, protobuf::Schema schema) {
  for (const auto& member : wanted.items()) {
    const protobuf::Field* found = fieldNamed(schema, member.key());
    ASSERT_NE(found, nullptr) << member.key() << " is missing in kube/protobuf/schema.cc";
    if (member.value().is_object()) expectFields(member.value(), {found->members, found->memberCount});
  }
}

TEST(Protobuf, HasEachFieldThatASnapshotKeeps) {
  for (const Kind& kind : allKinds()) {
    if (const auto schema = protobuf::schemaOf(kind.id); !schema.empty())
      expectFields(Json::parse(kind.snapshotFields), schema);
  }
}

}  // namespace
}  // namespace gpumuster::kube
