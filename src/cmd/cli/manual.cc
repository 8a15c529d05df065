#include "cmd/cli/manual.h"

#include "base/text.h"
#include "cmd/cli/command_pages.h"

namespace gpumuster::cmd {
namespace {

std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) out += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\n' ? "\n\\&" : std::string(1, c);
  return out + '\n';
}

std::string bashCases(const std::vector<Page>& pages) {
  std::string cases;
  for (const Page& page : pages) {
    std::vector<std::string> flags;
    std::vector<std::string> commands;
    std::string values;
    for (const CLI::App* child : page.children) commands.push_back(child->get_name());
    for (const CLI::Option* option : page.command->get_options(&CLI::Option::nonpositional)) {
      std::ranges::copy(spellings(*option), std::back_inserter(flags));
      if (option->get_expected_max() > 0)
        values += fmt::format(" {}) words='{}' ;;", join(spellings(*option), "|"), choicesOf(*option));
    }
    cases += fmt::format("    '{}') flags='{}'; words='{}'; case $previous in{} esac ;;\n", page.path, join(flags, " "),
                         join(commands, " "), values);
  }
  return cases;
}

std::string bashScript(const std::vector<Page>& pages) {
  std::vector<std::string> paths;
  for (const Page& page : pages) paths.push_back('\'' + page.path + '\'');
  return fmt::format(R"(_gpumuster() {{
  local word command='' flags='' words='' current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case ${{command:+$command }}$word in {}) command=${{command:+$command }}$word ;; esac
  done
  case $command in
{}  esac
  [[ $current == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _gpumuster gpumuster
)",
                     join(paths, "|"), bashCases(pages));
}

std::string singleQuoted(std::string_view text, const char* escapedQuote) {
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? escapedQuote : std::string(1, c);
  return out + '\'';
}

std::string fishScript(const std::vector<Page>& pages) {
  std::string out;
  for (const Page& page : pages) {
    std::vector<std::string> tests;
    for (const auto word : split(page.path, " ")) tests.push_back(fmt::format("__fish_seen_subcommand_from {}", word));
    const std::string start =
        fmt::format("complete -c gpumuster -n '{}'", tests.empty() ? "__fish_use_subcommand" : join(tests, "; and "));
    for (const CLI::App* child : page.children)
      out +=
          fmt::format("{} -f -a {} -d {}\n", start, child->get_name(), singleQuoted(child->get_description(), "\\'"));
    for (const CLI::Option* option : page.command->get_options(&CLI::Option::nonpositional)) {
      out += start;
      for (const auto& name : option->get_snames()) out += " -s " + name;
      for (const auto& name : option->get_lnames()) out += " -l " + name;
      if (option->get_expected_max() > 0)
        out += choicesOf(*option).empty() ? " -r" : fmt::format(" -x -a '{}'", choicesOf(*option));
      out += fmt::format(" -d {}\n", singleQuoted(option->get_description(), "\\'"));
    }
  }
  return out;
}

std::string zshScript(const std::vector<Page>& pages) {
  std::string cases;
  std::vector<std::string> paths;
  for (const Page& page : pages) {
    std::string flags;
    std::string commands;
    std::string values;
    for (const CLI::App* child : page.children)
      commands += ' ' + singleQuoted(child->get_name() + ':' + child->get_description(), "'\\''");
    for (const CLI::Option* option : page.command->get_options(&CLI::Option::nonpositional)) {
      for (const auto& name : spellings(*option))
        flags += ' ' + singleQuoted(name + ':' + option->get_description(), "'\\''");
      if (option->get_expected_max() > 0)
        values += fmt::format(" {}) offers=({}) ;;", join(spellings(*option), "|"), choicesOf(*option));
    }
    paths.push_back('\'' + page.path + '\'');
    cases += fmt::format("  {}) flags=({} ); offers=({} ); case $words[CURRENT-1] in{} esac ;;\n", paths.back(), flags,
                         commands, values);
  }
  return fmt::format(R"(#compdef gpumuster
local word command=''
local -a flags offers
for word in $words[2,CURRENT-1]; do
  case ${{command:+$command }}$word in {}) command=${{command:+$command }}$word ;; esac
done
case $command in
{}esac
[[ $words[CURRENT] == -* ]] && offers=($flags)
if (( $#offers )); then _describe gpumuster offers; else _files; fi
)",
                     join(paths, "|"), cases);
}

}  // namespace

std::string manPage(const CLI::App& app) {
  const std::vector<Page> pages = pagesOf(app);
  std::string out = ".TH GPUMUSTER 1 \"\" \"gpumuster " GPUMUSTER_VERSION
                    "\"\n.SH NAME\ngpumuster \\- inventory, accounting and health of a Kubernetes cluster's GPUs\n"
                    ".SH SYNOPSIS\n.B gpumuster\n.I COMMAND\n[\\fIFLAG\\fR...]\n.SH DESCRIPTION\n" +
                    roff(app.get_description()) + roff(app.get_footer()) + ".SH COMMANDS\n";
  // Most flags are shared, so each is described once.
  std::map<std::string, std::string> flags;
  for (const Page& page : pages) {
    if (!page.children.empty()) continue;
    std::vector<std::string> names;
    std::string synopsis = page.path;
    for (const CLI::Option* option : page.command->get_options()) {
      if (!option->nonpositional())
        synopsis += fmt::format(fmt::runtime(option->get_required() ? " {}" : " [{}]"), option->get_name());
      if (!option->nonpositional() || option == page.command->get_help_ptr()) continue;
      names.push_back(spellings(*option).back());
      const std::string type = option->get_type_name();
      const std::string fallback =
          option->get_default_str().empty() ? "" : " (default: " + option->get_default_str() + ')';
      flags.emplace(
          names.back() + ' ' + option->get_description(),
          fmt::format(".TP\n.B {}{}", roff(fmt::format("{} {}", join(spellings(*option), ", "), cut(type, ":").first)),
                      roff(option->get_description() +
                           (choicesOf(*option).empty() ? "" : " [" + choicesOf(*option) + ']') + fallback)));
    }
    out += ".TP\n.B " + roff(synopsis) + roff(page.command->get_description() + '.');
    if (!page.command->get_footer().empty()) out += roff(page.command->get_footer());
    if (!names.empty()) out += ".br\n" + roff("Flags: " + join(names, ", "));
  }
  out += ".SH FLAGS\n";
  for (const auto& [name, entry] : flags) out += entry;
  return out +
         ".SH EXIT STATUS\n0 for yes or fine, 1 for no or failed, 2 for bad usage or an unreadable file, and 3 for "
         "unknown.\n";
}

std::string completionScript(const CLI::App& app, const std::string& shell) {
  const std::vector<Page> pages = pagesOf(app);
  return shell == "fish" ? fishScript(pages) : shell == "zsh" ? zshScript(pages) : bashScript(pages);
}

}  // namespace gpumuster::cmd
