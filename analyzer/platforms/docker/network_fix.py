"""The edits that move a service from a network to an internal one of its own."""

from __future__ import annotations

from analyzer.model.edits import Action, Edit
from analyzer.model.facts.docker import Attachment
from analyzer.model.spans import Span
from analyzer.platforms.docker.stacks import Service
from analyzer.syntax.editing import quoted


def own_network(service: Service, attachment: Attachment) -> tuple[Edit, ...]:
    """Removing its only network would not do: that puts a service on the default one."""
    span, name = attachment.span, f"{service.container.name}-{attachment.network.key}"
    if attachment not in service.container.networks:
        return ()
    declared = Edit(Action.SET, Span(span.file), "{internal: true}", ("networks", name))
    if attachment.implicit:
        return Edit(Action.SET, span, f"[{quoted(name)}]", ("networks",)), declared
    return Edit(Action.REPLACE, span, quoted(name)), declared
