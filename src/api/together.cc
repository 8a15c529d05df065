#include "api/together.h"

#include <algorithm>
#include <future>

#include "base/text.h"

namespace gpumuster::api {

bool Together::takes(const View& view) {
  return view.subject != Subject::None || view.name == "why-pod" || view.name == "queues" || view.name == "repairs";
}

Result<Together> Together::admit(Labels arguments, const Permit& permit, Backend backend) {
  const std::string listed(labelValue(arguments, "views"));
  arguments.erase("views");
  backend.context = [context = backend.context("")](const std::string&) { return context; };
  Together together;
  Labels unused = arguments;
  for (const std::string_view name : split(listed, ",")) {
    const auto view = std::ranges::find(allViews(), name, &View::name);
    if (view == allViews().end() || !takes(*view))
      return invalid("'{}' is no view that can be among several", printable(name, 80));
    if (std::ranges::any_of(together.requests_, [&](const auto& one) { return one.first == &*view; })) continue;
    Labels own = arguments;
    std::erase_if(
        own, [&](const auto& one) { return std::ranges::count(view->parameters, one.first, &Parameter::name) == 0; });
    std::erase_if(unused, [&](const auto& one) { return own.contains(one.first); });
    together.requests_.emplace_back(&*view, TRY(api::admit(*view, own, permit, backend)));
  }
  if (together.requests_.empty()) return invalid("the parameter 'views' must name at least one view");
  if (!unused.empty())
    return invalid("none of those views takes the parameter '{}'", printable(unused.begin()->first, 80));
  return together;
}

Result<Answer> Together::answer() const {
  std::vector<std::pair<std::string_view, Answer>> answers;
  // The page waits for its map and its findings, so the last is worked out beside the others.
  auto last = std::async(requests_.size() > 1 ? std::launch::async : std::launch::deferred,
                         [this] { return answerTo(*requests_.back().first, requests_.back().second); });
  for (const auto& [view, request] : std::span(requests_).first(requests_.size() - 1))
    answers.emplace_back(view->name, TRY(answerTo(*view, request)));
  answers.emplace_back(requests_.back().first->name, TRY(last.get()));
  return Answer{[answers](Sink& sink) {
    sink.open('{');
    for (const auto& [name, one] : answers) {
      sink.key(name);
      one.write(sink);
    }
    sink.close('}');
  }};
}

bool Together::isSearch() const {
  return std::ranges::any_of(requests_, [](const auto& one) { return one.first->isSearch; });
}

}  // namespace gpumuster::api
