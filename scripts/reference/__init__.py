"""Turns what `gpumuster reference` prints into pages, types and RBAC rules. scripts/generate runs it."""
