#include "support.h"
#include "templates/template.h"

namespace gpumuster::templates {
namespace {

using namespace std::string_literals;

Result<std::string> render(std::string_view source) {
  const Value::List devices{Value::Map{{"id", "2330"s}, {"class", "0302"s}}, Value::Map{{"id", "1eb8"s}},
                            Value::Map{{"id", "2330"s}}};
  const Template parsed = TRY(Template::parse(source));
  return parsed.render(Value::Map{{"pci", Value::Map{{"device", devices}}}, {"none", Value::List()}});
}

TEST(Template, GivesWhatGoGives) {
  for (
      const auto& [source, printed] : std::vector<std::pair<const char*, const char*>>{
          {"{{range .pci.device}}{{.id}},{{end}}", "2330,1eb8,2330,"},
          {"{{ range $i, $d := .pci.device }}{{ $i }}={{ $d.id }}/{{ len $.pci.device }} {{ end }}",
           "0=2330/3 1=1eb8/3 2=2330/3 "},
          {"a \n{{- /* gone */ -}}\n b {{- 3 -}} c {{-3}}", "ab3c -3"},
          {"{{ range .none }}x{{ else }}empty{{ end }}", "empty"},
          {"{{ if gt (len .none) 0 }}a{{ else if .pci }}b{{ else }}c{{ end }}", "b"},
          {"{{ with index .pci.device 1 }}{{ .id }}{{ index . \"class\" | default \"-\" }}{{ end }}", "1eb8-"},
          {"{{ $n := 0 }}{{ range .pci.device }}{{ if eq .id \"x\" \"2330\" }}{{ $n = add1 $n }}{{ end }}{{ end }}{{ "
           "$n }}",
           "2"},
          {"{{ $x := 1 }}{{ if true }}{{ $x := 2 }}{{ end }}{{ $x }}", "1"},
          {"{{ range 5 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}",
           "02"},
          {"{{ $c := dict }}{{ range .pci.device }}{{ $_ := set $c .id (add1 (get $c .id)) }}{{ end }}{{ $c }}",
           "map[1eb8:1 2330:2]"},
          {"{{ and .none .missing }}{{ or 0 \"z\" .missing }}", "[]z"},
          {"{{ printf \"%s-%03d-%x-%-3v|%.2s%%\" \"a\" 7 255 true \"xyz\" }}", "a-007-ff-true|xy%"},
          {"{{ print 1 2 \"a\" 3 }}", "1 2a3"},
          {"{{ (.pci.device | last).id | upper | trunc -3 | replace \"3\" \"_\" | trimSuffix \"0\" }}", "__"},
          {"{{ regexReplaceAll `(\\d)(?P<rest>[a-z]+)` \"1eb8\" \"${rest}$1$$\" }} {{ regexReplaceAll \"x*\" \"ab\" "
           "\"-\" }}",
           "eb1$8 -a-b-"},
          {"{{ splitList \".\" \"b.a.b\" | uniq | sortAlpha | join \"+\" }} {{ (split \".\" \"5.15\")._1 }}", "a+b 15"},
          {"{{ div (mul \"0x10\" 3) 5 }} {{ atoi \"010\" }} {{ int \"010\" }} {{ max 1 9 3 }} {{ slice \"abcd\" 1 3 }}",
           "9 10 8 9 bc"},
      }) {
    EXPECT_EQ(render(source).value_or(errorOf(render(source))), printed) << source;
  }
}

TEST(Template, ErrorsNameTheirCause) {
  for (const auto& [source, said] : std::vector<std::pair<const char*, const char*>>{
           {"{{ env \"HOME\" }}", "the function 'env' is not supported"},
           {"{{ define \"x\" }}{{ end }}", "the construct 'define' is not supported"},
           {"{{ range .none }}", "{{range}} has no {{end}}"},
           {"{{ end }}", "{{end}} closes nothing"},
           {"{{ .pci ", "expected '}}'"},
           {"{{ .pci.my-device }}", "before '-device"},
           {"{{ .usb.device }}", "there is no .usb"},
           {"{{ $x }}", "$x is not defined"},
           {"{{ index .pci.device 3 }}", "index: 3 is outside a list of 3"},
           {"{{ gt \"2\" 1 }}", "cannot compare a number with text"},
           {"{{ mod 1 0 }}", "division by zero"},
           {"{{ trim }}", "trim cannot take 0 arguments"},
       }) {
    EXPECT_THAT(errorOf(render(source)), HasSubstr(said)) << source;
  }
}

TEST(Template, OutputWorkAndDepthAreBounded) {
  EXPECT_THAT(errorOf(render("{{ range 100000 }}x{{ end }}")), HasSubstr("64 KiB"));
  EXPECT_THAT(errorOf(render("{{ $s := \"x\" }}{{ range 99 }}{{ $s = cat $s $s }}{{ end }}")), HasSubstr("64 KiB"));
  EXPECT_THAT(errorOf(render("{{ range 9000000000 }}{{ end }}")), HasSubstr("too much work"));
  EXPECT_THAT(errorOf(render("{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}")),
              HasSubstr("too much work"));
  EXPECT_THAT(errorOf(render("{{ $l := list }}{{ range 999999 }}{{ $l = list $l }}{{ end }}")),
              HasSubstr("too much work"));
  EXPECT_THAT(errorOf(render("{{ $d := dict }}{{ set $d \"self\" $d }}")), HasSubstr("stores only"));
  EXPECT_THAT(errorOf(render("{{" + std::string(30000, '('))), HasSubstr("nested"));
}

TEST(Template, AnySourceGivesTextOrAnError) {
  forAll([] {
    const auto pieces = *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
        "{{", "}}", "{{ ", " -}}", "range ", "if ", "else", "end", "(", ")", "|", "$", "$x := ", ".", ".pci", "\"", "`",
        "\\", "-", "1 ", "len ", "substr ", "printf ", "/*", "%"));
    const auto outcome = render(join(pieces, ""));
    RC_ASSERT(outcome.has_value() || !outcome.error().message.empty());
  });
}

}  // namespace
}  // namespace gpumuster::templates
