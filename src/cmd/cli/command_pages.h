#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace gpumuster::cmd {

struct Page {
  /// Its words after the program's name.
  std::string path;
  const CLI::App* command;
  std::vector<const CLI::App*> children;
};

/// The program itself, and then each command that is not hidden.
std::vector<Page> pagesOf(const CLI::App& app);
/// "-o" and "--output".
std::vector<std::string> spellings(const CLI::Option& option);
/// Separated by spaces; empty if it takes any value.
std::string choicesOf(const CLI::Option& option);

}  // namespace gpumuster::cmd
