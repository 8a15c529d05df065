#pragma once

#include <span>
#include <stop_token>

#include "api/answer.h"
#include "api/backend.h"

namespace gpumuster::api {

// What a view is. Each is a file in views/, and a line in views/table.cc. That makes it a command with -o and --watch,
// a route under /api/v1, an MCP tool and a part of the reference.

struct Parameter {
  /// A List has commas between its items, and its flag can be repeated.
  enum class Type : std::uint8_t { Text, Boolean, Count, List };

  /// Of the query parameter, the tool's argument and, with "-" for "_", the flag. A route may also have it in its path,
  /// as {name}.
  std::string_view name;
  std::string_view description;
  Type type = Type::Text;
  std::vector<std::string_view> choices;
  std::string_view fallback;
  /// The largest Count. The least is 1.
  std::int64_t most = 0;
  bool isRequired = false;
  /// It is the body of a POST.
  bool isBody = false;
  /// "-n".
  std::string_view shortFlag;
  /// Where the tool's argument has another name.
  std::string_view toolName;
  /// The command takes it without a flag.
  bool isPositional = false;
  /// A Boolean that the command takes as a form of CSV, by its name after -o.
  bool isOutputFormat = false;
  /// What `--help` calls its value.
  std::string_view valueName = "NAME";
};

/// What a view's selection is of. Its label selector is for pods or else for nodes.
enum class Subject : std::uint8_t { None, Hardware, Pods };

/// A query whose arguments have been checked, by a caller who may ask it.
struct Request {
  /// By the names of the view's parameters, with their defaults.
  Labels arguments;
  /// It gives the fleet only if the caller may read it.
  Backend backend;
  Subject subject = Subject::None;
  std::stop_token stop;

  /// Empty if it was not given, and has no default.
  [[nodiscard]] std::string operator[](std::string_view name) const { return std::string(labelValue(arguments, name)); }
  /// The fleet, with this request's selection. Fails with NotFound if that names something which does not exist.
  [[nodiscard]] Result<ViewContext> context() const;
};

enum class Permission : std::uint8_t {
  ReadFleet,
  /// That, or listing the pods of some namespace. The view must then leave out all that `selection.shows()` does not.
  BeTenant,
  /// In the pod that the parameters `namespace` and `pod` name.
  ExecInPod,
};

struct View {
  /// Of the command, and of the route unless `route` is set.
  std::string_view name;
  /// One line for `--help`, such as "List the nodes".
  std::string_view summary;
  /// Whole sentences for assistants and the reference: what it gives, and when to use it.
  std::string_view description;
  /// A command line for `--help`. Without one, it is a view whose command is written by hand.
  std::string_view example;
  /// For `--help`, if its result has a verdict.
  std::string_view exitStatuses = "0 ok or warning, 1 failed, 3 unknown";
  std::string_view tool;
  /// OpenAPI's name for the route. Without one, there is no route.
  std::string_view operationId;
  /// Below /api/v1/.
  std::string_view route;
  std::vector<Parameter> parameters;
  /// Unless it is None, the parameters include those of selectionParameters().
  Subject subject = Subject::None;
  /// With sortParameter(): the member of its JSON that has an item for each row of its table.
  std::string_view rows;
  Permission permission = Permission::ReadFleet;

  /// Its table has a column for `-o name`.
  bool hasNames = false;
  /// It has something to say when only one namespace's pods can be read.
  bool needsNoNodes = false;
  /// It needs no Node, and looks for a Prometheus by itself.
  bool isOfHealth = false;
  /// With this parameter, it reads the past from Prometheus, and needs no fleet.
  std::string_view periodParameter;
  /// A server answers it even if its sources hold no Node, since the whole web page depends on it.
  bool mayBeEmpty = false;
  /// Its command reads the jobs and queues too.
  bool needsJobs = false;
  /// Its command reads the incidents and the repairs too.
  bool needsRepairs = false;
  /// Its command asks Ceph for the usage of the offered classes.
  bool needsCeph = false;
  /// It can take long, so it waits apart from the other views.
  bool isSearch = false;
  /// Its route's JSON is not indented.
  bool isCompact = false;

  /// The members of its JSON that several clusters' do not add up to.
  std::vector<std::string_view> unsummed;

  /// defineView() sets the rest.
  bool hasVerdict = false;
  std::shared_ptr<const Schema> schema;
  std::function<Result<Answer>(const Request&)> answer;

  [[nodiscard]] std::string_view path() const { return route.empty() ? name : route; }
  [[nodiscard]] bool readsHistory(const Labels& arguments) const;
  [[nodiscard]] bool isInPath(const Parameter& parameter) const;
  /// Null unless its route is a POST.
  [[nodiscard]] const Parameter* body() const;
};

/// `compute` makes the typed result, `record` describes it as JSON, and `text` gives the other formats. `compute` takes
/// a ViewContext and is pure, or it takes a Request and may fail.
template <class T, class Compute>
View defineView(View view, Compute compute, const Record<T>& record, PrintoutOf<T> text) {
  view.hasVerdict = requires(const T& result) { result.verdict; };
  view.schema = record.schema();
  view.answer = [compute, record, text](const Request& request) -> Result<Answer> {
    if constexpr (std::is_invocable_v<Compute, const ViewContext&>) {
      return answerOf(compute(TRY(request.context())), record, text);
    } else {
      return answerOf(TRY(compute(request)), record, text);
    }
  };
  return view;
}

/// Begins the record of a result that has a `source`.
template <class T>
Record<T> sourcedRecord(std::string_view name) {
  return Record<T>(name).include(sourceRecord(), &T::source);
}

std::span<const View> allViews();
/// It must exist.
const View& viewNamed(std::string_view name);

}  // namespace gpumuster::api
