"""The manual's commands run, and what it names exists. test_chart.py runs those that install and migrate."""

import re
import subprocess
import sys

import pytest

from harness.program import BUILD, GPUMUSTER, GPUMUSTER_NODE, ROOT, isolated_environment, output_of, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def shell(command, tmp_path):
    command = command.replace("build/gpumuster", "gpumuster").replace("/tmp/", f"{tmp_path}/")
    return subprocess.run(f'PATH="{BUILD}:$PATH"; {command}', shell=True, cwd=ROOT, env=isolated_environment(),
                          text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60, check=False)


def test_each_shown_output_is_what_its_command_prints(tmp_path):
    shown = [one for page in PAGES
             for one in re.findall(r"^\$ (.*gpumuster .*)\n((?:(?!\$ |```).*\n)*)", page.read_text(), re.MULTILINE)]
    assert len(shown) >= 6
    for command, expected in shown:
        assert shell(command, tmp_path).stdout.startswith(expected.rstrip("\n")), command


def test_each_command_on_the_examples_gives_an_answer(tmp_path):
    commands = [line for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
                for line in block.splitlines()
                if re.match(r"(build/)?gpumuster (?!serve)[^|]*(examples|/tmp)/[^|]*$", line)]
    assert len(commands) >= 9
    for command in commands:
        result = shell(command, tmp_path)
        assert result.returncode in (0, 1) and result.stdout and "error:" not in result.stdout, (command, result.stdout)


@pytest.mark.parametrize(
    "name", ["audit", "commands", "configuration", "findings", "health", "limits", "metrics", "repair", "runbooks",
             "security", "selection", "tenants", "troubleshooting", "tutorial"])
def test_each_flag_that_a_page_names_exists(name):
    known = output_of(GPUMUSTER, "man").replace("\\-", "-") + output_of(GPUMUSTER_NODE, "--help")
    flags = set(re.findall(r"`(--[a-z-]+)", (ROOT / f"docs/{name}.md").read_text()))
    assert flags and flags <= set(re.findall(r"--[a-z-]+", known))


def test_each_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in anchors, (page.name, anchor)


def test_what_is_generated_is_up_to_date():
    result = run(sys.executable, "-m", "reference", BUILD, "--check", env={"PYTHONPATH": ROOT / "scripts"})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_each_finding_code_and_metric_in_the_source_is_listed():
    text = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]*"))
    codes = set(re.findall(r'FindingCode k\w+\{\s*(?:\.name = )?"([a-z-]+)"', text))
    listed = set(re.findall(r"^\| `([a-z-]+)`", (ROOT / "docs/findings.md").read_text(), re.MULTILINE))
    assert len(codes) > 70 and codes <= listed
    metrics = re.findall(r'family\(\s*"(gpumuster_\w+)"', text)
    assert len(metrics) > 15 and [name for name in metrics if name not in (ROOT / "docs/metrics.md").read_text()] == []


def test_each_alert_has_a_runbook_and_each_command_an_example():
    alerts = re.findall(r"- alert: (\w+)", (ROOT / "deploy/monitoring/alerts.yaml").read_text())
    assert alerts == re.findall(r"^## (\w+)", (ROOT / "docs/runbooks.md").read_text(), re.MULTILINE)
    commands = re.findall(r"^  ([a-z]+) ", output_of(GPUMUSTER, "--help"), re.MULTILINE)
    assert len(commands) > 20
    for command in commands:
        assert f"Example: gpumuster {command}" in output_of(GPUMUSTER, command, "--help")


def test_bash_completes_commands_flags_and_values(tmp_path):
    (tmp_path / "completion").write_text(output_of(GPUMUSTER, "completion", "bash"))

    def complete(*words):
        script = (f'source {tmp_path}/completion; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_gpumuster; echo "${COMPREPLY[@]}"')
        return output_of("bash", "-c", script, "bash", "gpumuster", *words).split()

    assert (complete("hea"), complete("sdl", "ch")) == (["health"], ["check"])
    assert (complete("audit", "--take"), complete("health", "-o", "m")) == (["--takeover"], ["markdown"])
