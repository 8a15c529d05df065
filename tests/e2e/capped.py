"""Running a program under a cap on its memory and its time."""

import json

from harness.program import GPUMUSTER, run

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def cap(mebibytes=128):
    """Goes before a command. Each thread's stack counts as memory, so stacks are made small."""
    return ["prlimit", f"--data={mebibytes * MIB}", f"--stack={2 * MIB}", "--cpu=20", "--core=0"]


def capped(*words, program=GPUMUSTER, mebibytes=128, **options):
    """It must end by itself, and not by a signal."""
    result = run(*cap(mebibytes), program, *words, **options)
    assert result.returncode >= 0, result.stderr[-2000:]
    return result


def said(*words, **options):
    result = capped(*words, **options)
    return result.stdout + result.stderr


def answer(*words, **options):
    result = capped(*words, "-o", "json", **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def only_past(edge, words, attempt):
    """What `attempt` gives has those words one past the edge, and not at it."""
    assert words not in attempt(edge)[-4000:]
    assert words in attempt(edge + 1)


def padded(text, size, filler=" "):
    return text + filler * (size - len(text))


def aliases(size):
    """YAML whose aliases expand to a little more than `size` bytes: an anchor counts once, and so does each use."""
    return f"a: &a {'x' * (size // 64)}\nb: [{', '.join(['*a'] * 63)}]\n"
