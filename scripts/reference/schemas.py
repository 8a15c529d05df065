"""OpenAPI's schemas, as the manual's tables of fields and as the page's types."""

import json
from typing import Iterator

from .markdown import Entry, codes, paragraphs, table

# These would hide the browser's own.
TYPESCRIPT_NAMES = {"Map": "FleetMap", "Node": "NodeRow", "Error": "ErrorAnswer"}


def name_of(schema: Entry) -> str:
    return str(schema["$ref"].rpartition("/")[2])


def types_of(schema: Entry) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])


def in_words(schema: Entry) -> str:
    if "$ref" in schema:
        return f"[{name_of(schema)}](#{name_of(schema).lower()})"
    if "oneOf" in schema:
        return " or ".join(map(in_words, schema["oneOf"]))
    if "enum" in schema:
        return codes(word or "null" for word in schema["enum"])
    words = {"array": f"list of {in_words(schema['items'])}" if "items" in schema else "",
             "string": "time" if "format" in schema else "string"}
    return " or ".join(words.get(kind, kind) for kind in types_of(schema))


def field_rows(schema: Entry, prefix: str = "") -> Iterator[list[str]]:
    for name, field in schema.get("properties", {}).items():
        absence = "" if name in schema["required"] else " It may be absent."
        yield [f"`{prefix}{name}`", in_words(field), (field.get("description", "") + absence).strip()]
        yield from field_rows(field.get("items", field), f"{prefix}{name}{'[]' if 'items' in field else ''}.")


def fields(reference: Entry) -> str:
    def section(name: str, schema: Entry) -> str:
        form = (table(["Field", "Type", "Meaning"], field_rows(schema)) if "properties" in schema
                else f"It is one of {in_words(schema)}." if "enum" in schema else "")
        return paragraphs(f"### {name}", schema.get("description", ""), form)

    def view_row(view: Entry) -> list[str]:
        return [f"`{view['name']}`", codes([view["route"]]) if view["route"] else "none",
                in_words({"$ref": view["schema"]})]

    schemas = sorted(reference["openapi"]["components"]["schemas"].items())
    return paragraphs("## Views", table(["View", "Route", "Answer"], map(view_row, reference["views"])),
                      "## Objects", *(section(*one) for one in schemas))


def typescript_of(schema: Entry, indent: str) -> str:
    if "$ref" in schema:
        return TYPESCRIPT_NAMES.get(name_of(schema), name_of(schema))
    if "oneOf" in schema:
        return " | ".join(typescript_of(one, indent) for one in schema["oneOf"])
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))

    def of_kind(kind: str) -> str:
        if kind == "array":
            return typescript_of(schema["items"], indent) + "[]"
        if kind != "object":
            return "number" if kind == "integer" else kind
        members = (f"{indent}  {name if name.isidentifier() else json.dumps(name)}"
                   f"{'' if name in schema['required'] else '?'}: {typescript_of(field, indent + '  ')};\n"
                   for name, field in schema["properties"].items())
        return "{\n" + "".join(members) + indent + "}"

    return " | ".join(map(of_kind, types_of(schema)))


def typescript(reference: Entry) -> str:
    def declaration(name: str, schema: Entry) -> str:
        name, body = TYPESCRIPT_NAMES.get(name, name), typescript_of(schema, "")
        if "properties" in schema:
            return f"export interface {name} {body}"
        alias = f"export type {name} = {body};"
        # As Prettier breaks it.
        return alias if len(alias) <= 120 else alias.replace(" = ", " =\n  ", 1)

    return paragraphs(*(declaration(*one) for one in sorted(reference["openapi"]["components"]["schemas"].items())))
