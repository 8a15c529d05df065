#include "cmd/cli/command_pages.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::cmd {
namespace {

void addPages(const CLI::App& command, const std::string& path, std::vector<Page>& pages) {
  const auto children = command.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); });
  pages.push_back({path, &command, children});
  for (const CLI::App* child : children)
    addPages(*child, path.empty() ? child->get_name() : path + ' ' + child->get_name(), pages);
}

}  // namespace

std::vector<Page> pagesOf(const CLI::App& app) {
  std::vector<Page> pages;
  addPages(app, "", pages);
  return pages;
}

std::vector<std::string> spellings(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const auto& name : option.get_snames()) names.push_back('-' + name);
  for (const auto& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

// A validator shows them as "{a,b}".
std::string choicesOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  std::string words(cut(cut(type, "{").second, "}").first);
  std::ranges::replace(words, ',', ' ');
  return words;
}

}  // namespace gpumuster::cmd
