#include "nfd/rule.h"

#include "base/text.h"

namespace gpumuster::nfd {
namespace {

using yaml::Node;
using Kind = Node::Kind;

Result<Labels> parseMap(const Node& node) {
  TRY(node.expect(Kind::Mapping));
  Labels map;
  for (const Node& entry : node.children) {
    TRY(entry.expect(Kind::Scalar));
    map.emplace(entry.key, entry.text);
  }
  return map;
}

// A mapping, or the worker's shorthand: a list of "name" and "name=value".
Result<std::map<std::string, Expression>> parseExpressions(const Node& node) {
  if (node.kind != Kind::Sequence) TRY(node.expect(Kind::Mapping));
  std::map<std::string, Expression> expressions;
  for (Node entry : node.children) {
    if (node.kind == Kind::Sequence) {
      if (entry.kind != Kind::Scalar)
        return entry.error("'matchExpressions' must map each element's name to {op, value}");
      const auto [name, value] = cut(entry.text, "=");
      entry = {.kind = contains(entry.text, "=") ? Kind::Scalar : Kind::Null,
               .line = entry.line,
               .key = std::string(name),
               .text = std::string(value)};
    }
    Expression expression = TRY(Expression::parse(entry));
    expressions.insert_or_assign(entry.key, std::move(expression));
  }
  return expressions;
}

Result<Matcher> parseMatcher(const Node& list) {
  TRY(list.expect(Kind::Sequence));
  Matcher terms;
  for (const Node& node : list.children) {
    TRY(node.expectKeys({"feature", "matchExpressions", "matchName"}));
    Term& term = terms.emplace_back(Term{node.line, lowerCase(node["feature"].text)});
    if (!contains(term.feature, ".")) return node.error("'feature' must be SOURCE.NAME, such as pci.device");
    if (!node["matchExpressions"].isNull()) term.expressions = TRY(parseExpressions(node["matchExpressions"]));
    if (!node["matchName"].isNull()) term.name = TRY(Expression::parse(node["matchName"]));
  }
  return terms;
}

Result<std::optional<RuleTemplate>> parseTemplate(const Node& node) {
  TRY(node.expect(Kind::Scalar));
  if (node.text.empty()) return std::optional<RuleTemplate>();
  auto compiled = templates::Template::parse(node.text);
  if (!compiled) return node.error(fmt::format("{}: {}", node.key, compiled.error().message));
  return std::optional(RuleTemplate{node.key, node.line, std::move(*compiled)});
}

Result<> parseRule(const Node& node, Rule& rule) {
  // First, so that even a faulty rule is known by what it would give.
  rule.templateText = node["labelsTemplate"].text + node["varsTemplate"].text;
  rule.labels = TRY(parseMap(node["labels"]));
  rule.vars = TRY(parseMap(node["vars"]));
  TRY(node.expectKeys({"name", "labels", "labelsTemplate", "annotations", "vars", "varsTemplate", "taints",
                       "extendedResources", "matchFeatures", "matchAny"}));
  rule.annotations = TRY(parseMap(node["annotations"]));
  rule.resources = TRY(parseMap(node["extendedResources"]));
  rule.labelsTemplate = TRY(parseTemplate(node["labelsTemplate"]));
  rule.varsTemplate = TRY(parseTemplate(node["varsTemplate"]));
  TRY(node["taints"].expect(Kind::Sequence));
  for (const Node& taint : node["taints"].children) {
    TRY(taint.expectKeys({"key", "value", "effect", "timeAdded"}));
    rule.taints.push_back({taint["key"].text, taint["value"].text, taint["effect"].text});
  }
  rule.matchFeatures = TRY(parseMatcher(node["matchFeatures"]));
  TRY(node["matchAny"].expect(Kind::Sequence));
  for (const Node& alternative : node["matchAny"].children) {
    TRY(alternative.expectKeys({"matchFeatures"}));
    rule.matchAny.push_back(TRY(parseMatcher(alternative["matchFeatures"])));
  }
  return {};
}

void forgetLines(Node& node) {
  node.line = 0;
  for (Node& child : node.children) forgetLines(child);
}

}  // namespace

std::vector<Error> Rule::flaws() const {
  std::vector<Error> found;
  const auto check = [&](const Matcher& matcher) {
    for (const Term& term : matcher) {
      if (term.name && term.name->flaw()) found.push_back(*term.name->flaw());
      if (!term.expressions) continue;
      for (const auto& [element, expression] : *term.expressions) {
        if (expression.flaw()) found.push_back(*expression.flaw());
      }
    }
  };
  check(matchFeatures);
  for (const Matcher& matcher : matchAny) check(matcher);
  return found;
}

Result<std::vector<Rule>> parseRules(const Node& list) {
  TRY(list.expect(Kind::Sequence));
  std::vector<Rule> rules;
  for (const Node& node : list.children) {
    const std::string& name = node["name"].text;
    Rule rule{name.empty() ? fmt::format("#{}", rules.size() + 1) : printable(name, 100), node.line};
    if (const auto parsed = parseRule(node, rule); !parsed) rule.fault = parsed.error();
    rules.push_back(std::move(rule));
  }
  return rules;
}

Result<std::vector<Rule>> parseRuleSpec(std::string_view json) {
  Node spec = TRY(yaml::parse(json));
  forgetLines(spec);
  return parseRules(spec["rules"].isNull() ? spec["featureGroupRules"] : spec["rules"]);
}

}  // namespace gpumuster::nfd
