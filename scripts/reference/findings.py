"""The finding codes, by the check that reports them."""

from .markdown import Entry, paragraphs, table


def meaning(code: Entry) -> str:
    text = str(code["when"])
    if escalation := code.get("escalation"):
        text += f" It becomes `{escalation['to']}` after {escalation['after']}."
    if code["samplesToClear"] > 1:
        text += f" It ends after {code['samplesToClear']} good samples in a row."
    return text


def code_table(all_codes: list[Entry], with_remedy: bool = False) -> str:
    def row(code: Entry) -> list[str]:
        worst = code.get("upTo", code["severity"])
        severity = code["severity"] + (f", up to {worst}" if worst != code["severity"] else "")
        remedy = [f"`{code['remedy']}`" if code["remedy"] else "by case"] if with_remedy else []
        return [f"`{code['name']}`", severity, *remedy, meaning(code)]

    return table(["Code", "Severity", *(["Remedy"] if with_remedy else []), "When it is reported"], map(row, all_codes))


def section(check: Entry, with_remedy: bool) -> str:
    needs = "".join(f"- `{one['name']}`: {one['description']}\n" for one in check.get("inputs", []))
    return paragraphs(f"### {check['title']}", code_table(check["codes"], with_remedy),
                      needs and 'These checks need the following, and "Not checked" names any that is missing:', needs)


def findings(reference: Entry) -> str:
    notes = table(["Code", "When it is noted"], ([f"`{one['name']}`", one["when"]] for one in reference["notes"]))
    return paragraphs(
        "## Health", *(section(check, True) for check in reference["health"]),
        "## Audit", *(section(check, False) for check in reference["audit"]),
        "## Ledger", "`status`, `gpus`, `pods` and `audit` show these.", code_table(reference["ledger"]),
        "## Notes", "`status`, `gpus` and `scan` show each of these once, with the nodes that it concerns.", notes)
