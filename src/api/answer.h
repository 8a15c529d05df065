#pragma once

#include <functional>
#include <optional>

#include "api/output/record.h"
#include "health/cluster/node_health.h"

namespace gpumuster::api {

/// A view's result, ready for any format.
struct Answer {
  std::function<void(Sink&)> write;
  /// For a format that is no document.
  std::function<std::string(Format)> text;
  /// If set, it gives the exit status.
  std::optional<health::Verdict> verdict;
  /// It says what is wrong with the caller's input, in more detail than an Error could.
  bool isRefusal = false;

  /// JSON comes in pieces, as it is made.
  void render(Format format, FunctionRef<void(std::string_view)> emit) const;
  [[nodiscard]] std::string render(Format format) const;
};

template <class T>
using TextOf = std::string (*)(const T&, Format);

/// The answer has the result's `verdict`, if that has one.
template <class T>
Answer answerOf(T result, const Record<T>& record, TextOf<T> text) {
  const auto shared = std::make_shared<const T>(std::move(result));
  Answer answer{[shared, record](Sink& sink) { record.write(*shared, sink); },
                [shared, text](Format format) { return text(*shared, format); }};
  if constexpr (requires { shared->verdict; }) answer.verdict = shared->verdict;
  return answer;
}

}  // namespace gpumuster::api
