"""The commands and their flags, and the views' tools and routes."""

import re

from .markdown import Entry, codes, paragraphs, table


def placeholder(flag: Entry) -> str:
    """CLI11 puts each validator's description after a colon, where only PORT and KEY are a placeholder's own."""
    return "" if flag["isPositional"] else str(re.split(r":(?!PORT|KEY|\])", flag["value"])[0])


def argument(flag: Entry) -> str:
    name = str(flag["argument"]) + ("..." if flag["isList"] else "")
    return name if flag["isRequired"] else f"[{name}]"


def flag_row(flag: Entry) -> list[str]:
    text = flag["description"].rstrip(".") + "."
    if flag["choices"]:
        text += f" It takes {codes(flag['choices'].split())}."
    return [codes([f"{', '.join(flag['names'])} {placeholder(flag)}".strip()]), flag["default"], text]


def flag_table(all_flags: list[Entry]) -> str:
    return table(["Flag", "Default", "Meaning"], map(flag_row, all_flags)) if all_flags else ""


def flags(reference: Entry, daemon_help: str) -> str:
    commands = [one for one in reference["commands"] if not one["hasCommands"]]
    every = [flag for command in commands for flag in command["flags"]]
    shared = [flag for at, flag in enumerate(every)
              if not flag["isPositional"] and every.count(flag) > 3 and flag not in every[:at]]

    def section(command: Entry) -> str:
        arguments = [argument(one) for one in command["flags"] if one["argument"]]
        *notes, example = command["notes"].split("\n")
        others = [flag["names"][-1] for flag in command["flags"] if flag in shared]
        return paragraphs(
            f"### {' '.join([command['path'], *arguments])}", " ".join([command["summary"] + ".", *notes]),
            f"For example: `{example.removeprefix('Example: ')}`",
            flag_table([flag for flag in command["flags"] if flag not in shared]),
            f"It also takes these [shared flags](#shared-flags): {codes(others)}." if others else "")

    return paragraphs("## Shared flags", flag_table(shared), "## Commands", *map(section, commands),
                      "## The node daemon", f"```text\n{daemon_help.strip()}\n```")


def views(reference: Entry) -> str:
    def row(view: Entry) -> list[str]:
        return [f"`{view['tool']}`", codes(view["arguments"]), view["description"]]

    return table(["Tool", "Arguments", "What it gives"], map(row, reference["views"]))
