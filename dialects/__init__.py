"""Ops, types and verifiers. Nothing here rewrites."""

from . import shortcuts

shortcuts.install()
