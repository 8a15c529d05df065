#include "base/json_reader.h"

#include <simdjson.h>

#include <array>
#include <memory>
#include <mutex>
#include <new>

#include "base/text.h"

namespace gpumuster::json {

namespace ondemand = simdjson::ondemand;

struct Value::Cursor {
  ondemand::value value;
};

namespace {

// Thrown by reject() and caught in read(), which spares the decoders a check on every field.
struct Rejected {
  std::string reason;
  std::string path;
};

template <class T>
T expect(simdjson::simdjson_result<T> result, const char* wanted) {
  T value;
  const auto error = std::move(result).get(value);
  if (error == simdjson::INCORRECT_TYPE || error == simdjson::NUMBER_ERROR) reject(fmt::format("expected {}", wanted));
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::UTF8_ERROR) reject("the text is not valid UTF-8");
  if (error != simdjson::SUCCESS) reject("not valid JSON: look for a missing or extra comma, quote or bracket");
  return value;
}

ondemand::json_type typeOf(ondemand::value& value) { return expect(value.type(), "a value"); }

struct Workspace {
  ondemand::parser parser;
  std::string padded;
};

// Parsers are reused, because allocating their buffers costs more than parsing a small object. The threads share them,
// since few of the many parse at once.
class BorrowedWorkspace {
 public:
  BorrowedWorkspace() {
    const std::scoped_lock lock(pool_.mutex);
    if (pool_.count > 0) workspace_ = std::move(pool_.idle.at(--pool_.count));
    if (!workspace_) workspace_ = std::make_unique<Workspace>();
  }
  BorrowedWorkspace(const BorrowedWorkspace&) = delete;
  ~BorrowedWorkspace() {
    constexpr std::size_t kMaxKeptBytes = 32 << 10;
    if (workspace_->padded.size() > kMaxKeptBytes) return;
    const std::scoped_lock lock(pool_.mutex);
    if (pool_.count < pool_.idle.size()) pool_.idle[pool_.count++] = std::move(workspace_);
  }

  Workspace* operator->() const { return workspace_.get(); }

 private:
  struct Pool {
    std::mutex mutex;
    std::array<std::unique_ptr<Workspace>, 6> idle;
    std::size_t count = 0;
  };

  // It is never destroyed, since a thread may still parse while the process ends.
  static Pool& pool() {
    static Pool& only = *new Pool;
    return only;
  }

  Pool& pool_ = pool();
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace

void reject(std::string reason) { throw Rejected{std::move(reason), ""}; }

void Value::fields(FunctionRef<void(std::string_view, Value)> visit) const {
  for (auto member : expect(cursor_->value.get_object(), "an object")) {
    auto pair = expect(member, "a member");
    const std::string_view key = expect(pair.unescaped_key(), "a key");
    Cursor child{pair.value()};
    try {
      if (typeOf(child.value) != ondemand::json_type::null) visit(key, Value(child));
    } catch (Rejected& rejected) {
      rejected.path.insert(0, fmt::format(".{}", printable(key, 80)));
      throw;
    }
  }
}

void Value::field(std::string_view name, FunctionRef<void(Value)> visit) const {
  fields([&](std::string_view key, Value value) {
    if (key == name) visit(value);
  });
}

void Value::items(FunctionRef<void(Value)> visit) const {
  std::size_t index = 0;
  for (auto item : expect(cursor_->value.get_array(), "a list")) {
    Cursor child{expect(item, "an item")};
    try {
      if (typeOf(child.value) != ondemand::json_type::null) visit(Value(child));
    } catch (Rejected& rejected) {
      rejected.path.insert(0, fmt::format("[{}]", index));
      throw;
    }
    ++index;
  }
}

bool Value::isObject() const { return typeOf(cursor_->value) == ondemand::json_type::object; }

bool Value::isList() const { return typeOf(cursor_->value) == ondemand::json_type::array; }

bool Value::isString() const { return typeOf(cursor_->value) == ondemand::json_type::string; }

std::string_view Value::raw() const { return expect(simdjson::to_json_string(cursor_->value), "a value"); }

std::string Value::text() const {
  const auto type = typeOf(cursor_->value);
  if (type == ondemand::json_type::number || type == ondemand::json_type::boolean) {
    return std::string(trim(cursor_->value.raw_json_token()));
  }
  return std::string(expect(cursor_->value.get_string(), "text"));
}

std::int64_t Value::integer() const {
  const auto value = parseInteger(text());
  if (!value) reject("expected a whole number");
  return *value;
}

bool Value::boolean() const {
  const auto value = lowerCase(text());
  if (value != "true" && value != "false") reject("expected true or false");
  return value == "true";
}

Quantity Value::quantity() const {
  const auto value = Quantity::parse(text());
  if (!value) reject(value.error().message);
  return *value;
}

WallTime Value::timestamp() const {
  const auto value = parseTimestamp(text());
  if (!value) reject("expected a time such as 2026-01-02T03:04:05Z");
  return *value;
}

std::string Value::rawObject() const {
  return std::string(expect(expect(cursor_->value.get_object(), "an object").raw_json(), "an object"));
}

Result<> read(std::string_view text, FunctionRef<void(Value)> visit) {
  const BorrowedWorkspace workspace;
  workspace->padded.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  workspace->padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    auto document =
        expect(workspace->parser.iterate(workspace->padded.data(), text.size(), workspace->padded.size()), "JSON");
    Value::Cursor root{expect(document.get_value(), "an object")};
    visit(Value(root));
    return {};
  } catch (const Rejected& rejected) {
    if (rejected.path.empty()) return invalid("{}", rejected.reason);
    return invalid("{}: {}", rejected.path.substr(rejected.path.starts_with('.') ? 1 : 0), rejected.reason);
  }
}

}  // namespace gpumuster::json
