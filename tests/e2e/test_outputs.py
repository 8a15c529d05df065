"""No command writes to one of its inputs, and a snapshot replaces only a snapshot."""

import gzip
import json
import os
import shutil

import pytest

from harness.crowds import node
from harness.program import GPUMUSTER, ROOT, output_of, run

FLEET = ROOT / "examples/fleet"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shell(folder, line):
    return run("sh", "-c", f'cd "$1" && {line}', "sh", folder, env={"G": GPUMUSTER, "FLEET": FLEET, "ROOT": ROOT})


def refusal(folder, line):
    """The message of a command line that must change no file."""
    before = contents(folder)
    result = shell(folder, line)
    assert (result.returncode, contents(folder)) == (2, before), result.stderr
    return result.stderr


def nodes_in(path):
    return len(json.loads(output_of(GPUMUSTER, "nodes", "-o", "json", "--from", path))["nodes"])


@pytest.fixture
def folder(tmp_path):
    """With the nodes a.yaml and b.yaml, and a snapshot of the first as saved/old.json."""
    for name in "ab":
        (tmp_path / f"{name}.yaml").write_text(json.dumps(node(name)))
    (tmp_path / "saved").mkdir()
    output_of(GPUMUSTER, "snapshot", "--from", tmp_path / "a.yaml", tmp_path / "saved/old.json")
    return tmp_path


def test_the_last_file_of_a_glob_is_not_taken_for_the_output(folder):
    message = refusal(folder, "$G snapshot --from *.yaml")
    assert "b.yaml" in message and "not a snapshot" in message and "its own --from" in message
    shutil.copy(folder / "a.yaml", folder / "c.yaml")
    refusal(folder, "$G snapshot --from *.yaml")


def test_nor_is_it_where_that_file_is_a_snapshot(folder):
    shutil.copy(folder / "a.yaml", folder / "saved/nodes.json")
    assert "-o saved/old.json" in refusal(folder, "$G snapshot --from saved/*.json")


def test_nor_is_it_where_the_files_are_snapshots(folder):
    output_of(GPUMUSTER, "snapshot", "--from", FLEET, folder / "saved/recent.json")
    assert "-o saved/recent.json" in refusal(folder, "$G snapshot --from saved/*.json")
    assert shell(folder, "$G snapshot --from saved/old.json -o saved/recent.json").returncode == 0
    assert nodes_in(folder / "saved/recent.json") == 1


@pytest.mark.parametrize("words", [
    "saved/old.json --from saved/old.json", "soft --from saved/old.json", "hard --from saved/old.json",
    "saved/old.json --from soft", "hard --from saved", "saved/old.json --from - < hard"])
def test_a_snapshot_that_is_an_input_is_not_replaced(folder, words):
    (folder / "soft").symlink_to("saved/old.json")
    os.link(folder / "saved/old.json", folder / "hard")
    assert "also an input; save with -o NEW-FILE" in refusal(folder, f"$G snapshot {words}")


def test_only_one_whole_snapshot_counts_as_one(folder):
    snapshot = (folder / "saved/old.json").read_bytes()
    for text in (b"notes\n", b"\n", b"[]", gzip.compress(b"notes"), b"\x1f\x8bbroken", snapshot + b'{"kind":"Node"}',
                 b'{"apiVersion": "backup.example/v1", "kind": "Snapshot"}'):
        (folder / "other").write_bytes(text)
        assert "will not replace other" in refusal(folder, "$G snapshot other --from a.yaml")


def test_an_earlier_snapshot_in_any_layout_or_an_empty_file_is_replaced(folder):
    snapshot = (folder / "saved/old.json").read_bytes()
    reordered = json.dumps(json.loads(snapshot), indent=2, sort_keys=True).encode()
    for text in (b"", snapshot, gzip.compress(snapshot), reordered):
        (folder / "out").write_bytes(text)
        output_of(GPUMUSTER, "snapshot", "--from", FLEET, folder / "out")
        assert nodes_in(folder / "out") == nodes_in(FLEET)


@pytest.mark.parametrize("line", [
    "$G snapshot --from a.yaml >> a.yaml", "$G nodes --from saved >> saved/old.json",
    "$G status --from - < a.yaml >> a.yaml", "$G status --from a.yaml --catalog catalog >> catalog",
    "$G status --from a.yaml --akash-config config >> config", "$G sdl manifest sdl >> sdl",
    "$G fit sdl --from a.yaml >> sdl", "$G snapshot empty --from a.yaml --akash-config empty"])
def test_standard_output_may_not_be_added_to_an_input(folder, line):
    for name, text in (("catalog", "{}"), ("config", "version: v1\n"), ("empty", "")):
        (folder / name).write_text(text)
    shutil.copy(ROOT / "examples/sdl/chat.yaml", folder / "sdl")
    assert "also an input" in refusal(folder, line)


def test_nor_to_a_file_of_the_machine_that_a_scan_can_do_without(machine):
    assert "also an input" in refusal(machine.root, "$G scan --host-root . >> proc/meminfo")


def test_a_kubeconfig_is_an_input(cluster, tmp_path):
    cluster.write_kubeconfig(tmp_path / "config")
    assert "not a snapshot" in refusal(tmp_path, "$G snapshot --kubeconfig config config")
    assert "also an input" in refusal(tmp_path, "KUBECONFIG=config $G nodes >> config")


def test_a_report_may_be_written_into_the_folder_that_is_read(folder):
    assert shell(folder, "$G nodes --from saved > saved/report.txt").returncode == 0
    assert "Ready" in (folder / "saved/report.txt").read_text()


def test_a_write_through_a_link_that_fails_leaves_the_old_snapshot_whole(folder):
    (folder / "latest").symlink_to("saved/old.json")
    assert "cannot write latest" in refusal(folder, "ulimit -f 1; $G snapshot latest --from $FLEET")


@pytest.mark.parametrize("target", ["old.json", "new.json"])
def test_links_stay_and_their_target_is_written(folder, target):
    (folder / "saved/link").symlink_to(target)
    (folder / "latest").symlink_to("saved/link")
    assert shell(folder, "$G snapshot latest --from $FLEET").returncode == 0
    assert (folder / "latest").is_symlink() and (folder / "saved/link").is_symlink()
    assert nodes_in(folder / "saved" / target) == nodes_in(FLEET)
    assert (folder / "saved" / target).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("line", [
    "$G snapshot /dev/stdout --from a.yaml", "$G snapshot /dev/null --from a.yaml && cat saved/old.json",
    "mkfifo pipe; cat pipe & $G snapshot pipe --from a.yaml; wait",
    "exec 3> out 4< out; $G snapshot /dev/fd/3 --from a.yaml && cat <&4"])
def test_devices_pipes_and_descriptors_are_written_to(folder, line):
    assert json.loads(shell(folder, line).stdout)["kind"] == "Snapshot"
