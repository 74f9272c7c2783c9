"""What each pod is handed: variables, command lines, and the keys of Secrets and ConfigMaps."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from analyzer.catalog.secrets import SecretFinder
from analyzer.model.assumptions import Assumption
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.inventory import ConfigValue, ValueKind
from analyzer.model.parts import WHOLE, Parts
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import Origin, Piece, SymbolicString
from analyzer.platforms.kubernetes.data import CONFIG_MAP, SECRET, Data, Entry, SecretData, filled_in
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.podspec import Container
from analyzer.platforms.kubernetes.tools import header_secrets
from analyzer.platforms.kubernetes.workloads import Workload

_REFERENCE = re.compile(r"(\$\$|\$\([^()]+\))")
_LONGEST_EXPANSION = 100_000
_VAULT_INJECT = "vault.hashicorp.com/agent-inject"


class Take(Struct, frozen=True):
    """A pod takes one key of a bundle, or with no `key` all of them.

    They become files if `variable` is None. Otherwise it is the variable's name, or the prefix of all their names.
    """

    bundle: SecretData
    span: Span
    key: str | None = None
    variable: str | None = None
    assumption: Assumption | None = None


class _Literal(Struct, frozen=True):
    name: str
    value: Field


class SecretInjection:
    """`takes` are each workload's Secrets and ConfigMaps. `written` are the values that its own spec spells out."""

    def __init__(self, objects: Objects, data: Data, workloads: Sequence[Workload]) -> None:
        self._objects = objects
        self._data = data
        self._finder = objects.catalog.view(SecretFinder)
        self.takes: dict[Workload, list[Take]] = {}
        self.written: dict[Workload, list[ConfigValue]] = {}
        # Every pod's keys are asked for first, because whoever takes all of an undeclared Secret gets those too.
        given = {w: [(each, list(self._given(w, each))) for each in w.pod.exposed] for w in workloads}
        further = {workload: [*self._injected(workload), *self._linked(workload)] for workload in workloads}
        for workload in workloads:
            self.takes[workload], self.written[workload] = [], []
            for container, items in given[workload]:
                self._hand_to(workload, container, items)
            for take in further[workload]:
                objects.inventory.settings += self._settings(workload, take)
            self._connect(workload)

    def _take(
        self, workload: Workload, kind: str, name: Field, span: Span, key: str = "", variable: str | None = None
    ) -> Iterator[Take]:
        if not name.string():
            return
        bundle = self._data.get(kind, (workload.namespace, name.string()), span)
        if name.unknown:
            message = f"{workload.node} takes a {kind} whose name is not known, so its values are not known either"
            self._objects.inventory.blind_spots.append(BlindSpot(workload.node, Code.UNKNOWN_VALUE, message, span))
        if key:
            bundle.entry(key, span)
        yield Take(bundle, span, key or None, variable)

    def _given(self, workload: Workload, container: Container) -> Iterator[Take | _Literal]:
        """In the order in which variables override each other."""
        field, kind = container.field, workload.kind
        for item in field["envFrom"].items():
            for sort, reference in ((SECRET, item["secretRef"]), (CONFIG_MAP, item["configMapRef"])):
                yield from self._take(workload, sort, reference["name"], reference.span, "", item["prefix"].string())
        for item in field[kind.secret_refs].items() if container.inline and kind.secret_refs else ():
            yield from self._take(workload, SECRET, item["name"], item.span, variable="")
        if container.inline and field["env"].is_mapping:
            yield from (_Literal(name, value) for name, value in field["env"].entries().items())
        else:
            for item in field["env"].items():
                yield from self._variable(workload, item)
        for item in field[kind.secret_keys].items() if container.inline and kind.secret_keys else ():
            name = item["targetEnvName"].string(item["key"].string())
            yield from self._take(workload, SECRET, item["name"], item.span, item["key"].string(), name)
        for mount in container.mounts:
            if mount.volume:
                yield from self._files(workload, mount.volume, mount.field["subPath"].string())

    def _variable(self, workload: Workload, item: Field) -> Iterator[Take | _Literal]:
        name, source = item["name"].string(), item["valueFrom"]
        if not source.present:
            yield _Literal(name, item["value"])
        for kind, reference in ((SECRET, source["secretKeyRef"]), (CONFIG_MAP, source["configMapKeyRef"])):
            yield from self._take(workload, kind, reference["name"], reference.span, reference["key"].string(), name)

    def _files(self, workload: Workload, volume: Field, part: str) -> Iterator[Take]:
        """`items` and a mount's `subPath` each narrow what is in the folder."""
        sources = [(SECRET, volume["secret"], "secretName"), (CONFIG_MAP, volume["configMap"], "name")]
        for item in volume.at("projected.sources").items():
            sources += [(SECRET, item["secret"], "name"), (CONFIG_MAP, item["configMap"], "name")]
        for kind, source, name in sources:
            items = source["items"].items()
            for item in items:
                if not part or "$" in part or f"{item['path'].string()}/".startswith(f"{part}/"):
                    yield from self._take(workload, kind, source[name], source.span, item["key"].string())
            for take in () if items else self._take(workload, kind, source[name], source.span):
                if not part or "$" in part:
                    yield take
                elif part in take.bundle.entries or not take.bundle.complete:
                    take.bundle.entry(part, take.span)
                    yield replace(take, key=part)
        provider = volume.at("csi.volumeAttributes.secretProviderClass")
        if provider.string():
            path = f"{workload.namespace}/{provider.string()}"
            yield Take(self._data.outside("SecretProviderClass", path, provider.span), provider.span)

    def _injected(self, workload: Workload) -> Iterator[Take]:
        switch = workload.annotations.get(_VAULT_INJECT)
        if switch and (switch.unknown or switch.string().lower() in ("true", "t", "1")):
            for key, path in workload.annotations.items():
                if key.startswith(f"{_VAULT_INJECT}-secret-") and path.string():
                    yield Take(self._data.outside("Vault", path.string().strip("/"), path.span), path.span)

    def _linked(self, workload: Workload) -> Iterator[Take]:
        if link := workload.kind.linked_secret:
            name = workload.root.at(link["name"]).string()
            if other := self._objects.find(workload.kind.group, link["kind"], workload.namespace, name):
                span, key = workload.root.at(link["name"]).span, other.at(link["key"]).string()
                yield from self._take(workload, SECRET, other.at(link["secret"]), span, key)
        for header, source in header_secrets(self._objects, workload):
            yield from self._take(workload, SECRET, source["name"], source.span, source["key"].string(), header)

    def _hand_to(self, workload: Workload, container: Container, items: list[Take | _Literal]) -> None:
        variables: dict[str, ConfigValue] = {}
        files: list[ConfigValue] = []
        for item in items:
            if isinstance(item, _Literal):
                value = filled_in(_expand(item.value.text() or SymbolicString(), variables))
                cause = Cause(
                    "env", "its `env`", item.value.span, f"remove `{item.name}`, or give it a value of its own"
                )
                setting = ConfigValue(
                    workload.node, item.name, value, ValueKind.VARIABLE, cause.span, "", cause, container.assumption
                )
                variables[item.name] = setting
                self.written[workload].append(replace(setting, value=item.value.text() or SymbolicString()))
            elif item.variable is None:
                files += self._settings(workload, replace(item, assumption=container.assumption))
            else:
                found = self._settings(workload, replace(item, assumption=container.assumption))
                variables |= {setting.name: setting for setting in found}
        self._objects.inventory.settings += [*variables.values(), *files, *_command(workload, container, variables)]

    def _settings(self, workload: Workload, take: Take) -> list[ConfigValue]:
        self.takes[workload].append(take)
        bundle, cause, found = take.bundle, _cause(take), []
        for key, entry in _entries(take).items():
            if bundle.kind == SECRET and self._objects.listed("public_keys", key):
                continue
            if take.variable is None:
                name, form, value = key, ValueKind.SECRET if bundle.kind == SECRET else ValueKind.FILE, entry.value
            else:
                name, form = take.variable + ("" if take.key else key), ValueKind.VARIABLE
                value = SymbolicString.of(entry.value, origins=[self._origin(bundle, key, name, entry)])
            how, sources = f"from {bundle.node}", (bundle.node.name,)
            found.append(
                ConfigValue(workload.node, name, value, form, take.span, how, cause, take.assumption, sources=sources)
            )
        return found

    def _origin(self, bundle: SecretData, key: str, variable: str, entry: Entry) -> Origin:
        """People keep hosts, user names and switches in Secrets too, and two equal ones are no leak."""
        literal, finder = entry.value.literal, self._finder
        plain = finder.is_identifier(key) or finder.is_identifier(variable)
        # In a URL or a file, the linker finds the secret part for itself.
        telling = literal is None or (finder.is_distinctive(literal) and not re.search(r"://|\s\S", literal))
        return Origin(key, entry.value.pieces, entry.span, secret=bundle.kind == SECRET and telling and not plain)

    def _connect(self, workload: Workload) -> None:
        node, connect = workload.node, self._objects.graph.connect
        first: dict[tuple[SecretData, Parts, Assumption | None], Take] = {}
        for take in self.takes[workload]:
            key = take.key or ""
            whole = not key or (take.bundle.complete and len(take.bundle.entries) == 1)
            # One key of a Secret is no credential if it is a certificate, a host or a user name.
            if whole or not (self._objects.listed("public_keys", key) or self._finder.is_identifier(key)):
                first.setdefault((take.bundle, WHOLE if whole else Parts((key,)), take.assumption), take)
        for (bundle, parts, assumption), take in first.items():
            whole, why = parts == WHOLE, f"which {node} loads"
            connect(
                Edge(
                    source=bundle.node,
                    requires=Access.WRITE,
                    target=node,
                    grants=Access.WRITE,
                    via=Mechanism.SECRET,
                    why=why,
                    span=take.span,
                    assumes=assumption,
                )
            )
            if bundle.kind == SECRET:
                access = Access.READ if whole else Access.CREDENTIAL
                why = f"is handed {bundle.node}" if whole else f"is handed key `{take.key}` of {bundle.node}"
                connect(
                    Edge(
                        source=node,
                        requires=Access.CONTROL,
                        target=bundle.node,
                        grants=access,
                        via=Mechanism.SECRET,
                        why=why,
                        span=take.span,
                        cause=_cause(take),
                        assumes=assumption,
                        parts=parts,
                    )
                )


def _entries(take: Take) -> dict[str, Entry]:
    return {take.key: take.bundle.entries[take.key]} if take.key else take.bundle.contents()


def _cause(take: Take) -> Cause:
    node = take.bundle.node
    if take.key:
        advice = f"remove key `{take.key}` from the pod, or give it a credential of its own"
    else:
        advice = f"give the pod only the keys of {node} that it needs, with credentials of its own"
    cause = Cause(node.names[-1], str(node), take.span, advice)
    return cause if take.variable is None else cause.removable(in_item=True)


def _command(workload: Workload, container: Container, variables: dict[str, ConfigValue]) -> Iterator[ConfigValue]:
    fields = [field for key in ("command", "args") if (field := container.field[key]).present]
    words = [_expand(word, variables) for field in fields for word in field.texts()]
    if words:
        line = SymbolicString.of(*[part for word in words for part in (" ", word)][1:])
        cause = Cause("command", "its command line", fields[-1].span, "take the secret out of the command line")
        yield ConfigValue(
            workload.node, "command", line, ValueKind.COMMAND, cause.span, "", cause, container.assumption
        )


def _expand(text: SymbolicString, variables: dict[str, ConfigValue]) -> SymbolicString:
    """The kubelet replaces `$(NAME)` with a variable that is set before it, and `$$` with `$`."""
    if not any(isinstance(piece, str) and "$" in piece for piece in text.pieces):
        return text
    parts: list[Piece | SymbolicString] = []
    room = _LONGEST_EXPANSION
    for piece in text.pieces:
        for part in _REFERENCE.split(piece) if isinstance(piece, str) else (piece,):
            known = variables.get(part[2:-1]) if isinstance(part, str) and part.startswith("$(") else None
            room -= len(str(known.value)) if known else 0
            parts.append(known.value if known and room > 0 else "$" if part == "$$" else part)
    return SymbolicString.of(*parts, origins=text.origins)
