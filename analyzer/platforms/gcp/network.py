"""Where Google Cloud's resources are, and what VPC networks carry between them and to the internet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.keys import Stable
from analyzer.model.structs import replace
from analyzer.model.values import Symbol, SymbolicString, Tristate
from analyzer.platforms.cloud.assets import Asset
from analyzer.platforms.cloud.compute import IdentityUse
from analyzer.platforms.cloud.network import firewall
from analyzer.platforms.cloud.network.cidr import Address, Block, covers
from analyzer.platforms.cloud.network.firewall import End, Mark, Rule, Selector
from analyzer.platforms.cloud.network.flows import CLOSED, OPEN, Flow, Hop
from analyzer.platforms.cloud.network.resources import Fields, NetworkResources, Part
from analyzer.platforms.cloud.network.vpc import HTTPS, INTERNET, Fabric, Position, Site, opened
from analyzer.platforms.gcp import firewalls
from analyzer.platforms.gcp.firewalls import ACCOUNT, CONNECTOR, TAG
from analyzer.platforms.gcp.resource_index import ResourceIndex

_AUTO_MODE = Block.of("10.128.0.0/9")
# Cloud Run's direct egress has tags and an account for rules on the way out only.
_EGRESS_ONLY = Mark("egress-only", SymbolicString())


class Vpcs(Fabric):
    provider = "Google"

    def __init__(self, resource_index: ResourceIndex, survey: NetworkResources) -> None:
        super().__init__(survey)
        self.resource_index = resource_index
        self._rules: dict[Part, firewalls.Rules] = {}
        self._uses: defaultdict[Asset, list[IdentityUse]] = defaultdict(list)
        for use in resource_index.identity_uses:
            self._uses[use.compute].append(use)

    def positions(self, asset: Asset, fields: Fields) -> Iterator[Position]:
        role = self.survey.rows[asset.resource.type]["role"]
        if role == "managed":
            yield from self._managed(asset, fields)
        elif role in ("service", "serverless"):
            yield from self._serverless(asset, fields)
            yield from self._front(asset, fields) if role == "service" else ()
        else:
            for interface in self.survey.nested(fields, "interface", "interface") or [fields]:
                public = interface.has("public")
                if role in ("cluster", "notebook"):
                    public = ~fields.says("private", "true") & fields.says("online", "true", default=True)
                for site, assumption in self._sites(interface.over(fields), self._marks(asset, fields)):
                    site = replace(site, public=public, circle=self.resource_index.project(asset.resource))
                    yield Position(site, self.listens(asset, fields), assumption)
                    for block in self._pod_ranges(fields, site):
                        yield Position(
                            replace(site, end=site.end._replace(address=Address((block,)))), CLOSED, assumption
                        )

    def _pod_ranges(self, fields: Fields, site: Site) -> Iterator[Block]:
        """Within the network, pods keep their own addresses."""
        yield from fields.blocks("pod_range")
        subnet = self.survey.of(site.subnet)
        for secondary in self.survey.nested(subnet, "secondary") if subnet else ():
            names = {each.text for each in secondary["name"]}
            if any(each.text in names for each in fields["pod_range_name"]):
                yield from secondary.blocks("range")

    def _marks(self, asset: Asset, fields: Fields) -> tuple[Mark, ...]:
        default = SymbolicString.of(
            Symbol(f"{asset.root.scope}:number", "number"), "-compute@developer.gserviceaccount.com"
        )
        accounts = (Mark(ACCOUNT, tf.text(use.identity) or default, bool(use.assumption)) for use in self._uses[asset])
        return (*firewall.marks(fields, "tags", TAG), *accounts)

    def _sites(self, fields: Fields, marks: tuple[Mark, ...]) -> Iterator[tuple[Site, Assumption | None]]:
        """A subnet decides the network, which in a shared VPC is another project's."""
        span, region = fields.line("subnet", "network"), _region(fields)
        subnets: list[tuple[Part | None, Assumption | None]] = [*self.survey.parts(fields, "subnet")]
        for subnet, assumption in subnets or [(None, None)]:
            declared = self.survey.of(subnet)
            for network, unsure in self._networks(declared or fields, subnet):
                blocks = (*fields.blocks("address"), *(declared.blocks("range") if declared else ()))
                blocks = blocks or ((_AUTO_MODE,) if self._is_automatic(network) else ())
                own_region = _region(declared) if declared and declared["region"] else region
                site = Site(span, network, subnet, End(Address(blocks), marks), region=own_region)
                yield site, all_of(fields.assumption, assumption, unsure)

    def _networks(self, fields: Fields, subnet: Part | None) -> list[tuple[Part, Assumption | None]]:
        if named := self.survey.parts(fields, "network"):
            return named
        if (subnet and subnet.name != "default") or fields.incomplete:
            return [
                (Part.unknown(subnet.id.pieces if subnet else fields.resource.address, Stable("its network")), None)
            ]
        return [
            (
                Part(
                    SymbolicString.of(
                        "projects/", self.resource_index.project(fields.resource), "/global/networks/default"
                    )
                ),
                None,
            )
        ]

    def _is_automatic(self, network: Part) -> bool:
        own = self.survey.of(network)
        return own.says("automatic", "true", default=True) is Tristate.YES if own else network.name == "default"

    def _serverless(self, asset: Asset, fields: Fields) -> Iterator[Position]:
        """It sends through a connector or straight into a subnet. By default only private addresses go that way."""
        direct = ~fields.says("egress", "all_traffic", "all-traffic", "all", "vpc_egress_all_traffic")
        project = self.resource_index.project(asset.resource)
        found: list[tuple[Site, Assumption | None]] = []
        for connector, assumption in self.survey.parts(fields, "connector"):
            own = self.survey.of(connector) or replace(fields, given={}, incomplete=True)
            name = own["name"][0].text if own["name"] else SymbolicString.of(connector.name)
            tags = (SymbolicString.of("vpc-connector"), SymbolicString.of("vpc-connector-", _region(own), "-", name))
            for site, unsure in self._sites(own, (CONNECTOR, *(Mark(TAG, tag) for tag in tags))):
                found.append((replace(site, span=fields.line("connector")), all_of(assumption, unsure)))
        for interface in self.survey.nested(fields, "interface", "interface"):
            found += self._sites(interface.over(fields), (_EGRESS_ONLY, *self._marks(asset, interface)))
        for site, assumption in found:
            circle = project if direct is not Tristate.YES or self._has_google_access(site) else None
            yield Position(replace(site, direct=direct, circle=circle), CLOSED, assumption)
        attached = fields.has("connector") | fields.has("interface")
        if attached is not Tristate.YES:
            yield Position(Site(fields.span, direct=~attached))

    def _has_google_access(self, site: Site) -> bool:
        subnet = self.survey.of(site.subnet)
        return bool(subnet and subnet.says("private_access", "true") is Tristate.YES)

    def _front(self, asset: Asset, fields: Fields) -> Iterator[Position]:
        """Only a service that asks callers for no token is open to a bare connection."""
        advice = "let only its own callers invoke the service"
        why = "to a service that anyone may invoke"
        anyone = Flow.when(fields.says("unchecked", "true"), "it checks no caller")
        anyone &= Flow.through(Hop(why, fields.line("unchecked"), advice))
        for grant in self._grants(asset):
            members = Tristate.any(
                Tristate.of(each.text.literal in ("allUsers", "allAuthenticatedUsers"))
                & (Tristate.MAYBE if grant.assumption_for(each) else Tristate.YES)
                for each in grant["members"]
            )
            granted = Flow.when(
                members & grant.says("role", *self.survey.table["invoker_roles"]), "anyone may invoke it"
            )
            anyone |= granted & Flow.through(Hop(why, grant.span, advice), assumption=grant.assumption)
        if anyone:
            website = Flow.when(is_public(fields), "its ingress is public") & anyone
            site = Site(fields.span, open_to=self.resource_index.project(asset.resource), front=anyone, website=website)
            yield Position(site, Flow.through(ports=HTTPS))

    def _grants(self, service: Asset) -> Iterator[Fields]:
        """Its members and bindings, and the bindings of its policy."""
        for grant in self.survey.children(Part.of(service.root, service.resource), "invoker"):
            sources = grant.root.referenced(grant.resource.get("policy_data"), "google_iam_policy")
            policies = [self.survey.read(grant.root, each) for each in sources]
            bindings = [each for policy in policies for each in self.survey.nested(policy, "binding")]
            yield from [each.over(grant) for each in bindings] or [grant]

    def _managed(self, asset: Asset, fields: Fields) -> Iterator[Position]:
        """Google runs it in a network of its own, which is peered with the one that it names."""
        listens, row = self.listens(asset, fields), self.survey.rows[asset.resource.type]
        networks = self._networks(fields, None) if fields["network"] or row.get("default_network") else []
        clients = Selector(firewall.blocks(fields, "clients")) if fields["clients"] else None
        for network, assumption in networks:
            subnets = tuple(block for each in self.survey.children(network, "subnet") for block in each.blocks("range"))
            end = End(Address(self._reserved(network, fields)), apart=subnets)
            yield Position(
                Site(fields.line("network"), network, None, end, managed=True, clients=clients), listens, assumption
            )
        for endpoint in self.survey.each("endpoint"):
            if any(asset.resource in each.root.referenced(each.text) for each in endpoint["target"]):
                for site, assumption in self._sites(endpoint, ()):
                    yield Position(replace(site, managed=True), listens, assumption)
        exposed = Flow.any(
            opened(Block.of(each.text), each.span, fields.assumption_for(each), self._is_own_address(fields, each.text))
            for each in fields["authorized"]
        )
        if exposed := exposed & Flow.when(fields.says("public", "true", default=True), "it has a public address"):
            yield Position(Site(fields.line("authorized"), exposed=exposed), listens)

    def _is_own_address(self, fields: Fields, text: SymbolicString) -> bool:
        return bool(fields.root.referenced(text, *self.survey.table["addresses"]))

    def _reserved(self, network: Part, fields: Fields) -> tuple[Block, ...]:
        """Its own range, or else the one that the network has set aside for private service access."""
        if own := tuple(block for block in fields.blocks("range") if block.network):
            return own
        ranges = self.survey.children(network, "reserved")
        if len(ranges) != 1 or self.survey.rows[fields.resource.type].get("own_peering"):
            return ()
        parts = [
            tf.text(ranges[0].resource.attribute(name)) or SymbolicString() for name in ("address", "prefix_length")
        ]
        return (Block.of(SymbolicString.of(parts[0], "/", parts[1])),)

    def rules_of(self, site: Site) -> list[Rule]:
        if site.network and site.network not in self._rules:
            self._rules[site.network] = firewalls.Rules(self.survey, site.network)
        return self._rules[site.network].applying(site.end.marks) if site.network else []

    def private(self, source: Site, target: Site) -> Flow:
        if not source.network or not target.network or source.managed:
            return CLOSED
        together = source.network.same(target.network)
        route = Flow.when(together, "the two are in one network")
        if together is not Tristate.YES and not target.managed:
            route |= self.peered(source.network, target.network) | self._by_hub(source.network, target.network)
        if not route:
            return CLOSED
        flow = firewall.decide(self.rules_of(source), False, source.end, target.end, source.span) & route
        if target.managed:
            served = firewall.selects(target.clients, source.end) if target.clients else Tristate.YES
            link = Hop("by the private link of a managed service", target.span)
            return flow & Flow.through(link) & Flow.when(served, "it is among the listed clients")
        # Tags and accounts say nothing across a peering.
        is_known = together is not Tristate.NO and _EGRESS_ONLY not in source.end.marks
        sender = source.end if is_known else End(source.end.address)
        return flow & firewall.decide(self.rules_of(target), True, sender, target.end, target.span)

    def _by_hub(self, one: Part, other: Part) -> Flow:
        """The spokes of a connectivity hub reach each other, unless groups or filters part them."""
        flow = CLOSED
        for near, far in product(self.survey.children(one, "spoke"), self.survey.children(other, "spoke")):
            same = Tristate.any(first.text.equals(second.text) for first, second in product(near["hub"], far["hub"]))
            same &= Tristate.MAYBE if near["limits"] or far["limits"] else Tristate.YES
            hop = Hop(f"which shares a hub with network `{other.name}`", near.span, "take the network off the hub")
            joined = Flow.through(hop, assumption=all_of(near.assumption, far.assumption))
            flow |= Flow.when(same, "the hub joins the two") & joined
        return flow

    def sent(self, site: Site, to: End) -> Flow:
        return firewall.decide(self.rules_of(site), False, site.end, to, site.span)

    def admitted(self, site: Site) -> Flow:
        return firewall.decide(self.rules_of(site), True, INTERNET, site.end, site.span)

    def routed(self, site: Site, to: End) -> Flow:
        if not site.network:
            return CLOSED
        own = self.survey.of(site.network)
        gateway = Flow.when(~own.says("no_default_route", "true"), "it keeps its default route") if own else OPEN
        forwarded = CLOSED
        for route in self.survey.children(site.network, "route"):
            fits = Tristate.any(covers(block, to.address) for block in route.blocks("range"))
            fits &= firewall.selects(Selector(marks=firewall.marks(route, "tags", TAG)), site.end)
            flow = Flow.when(fits, f"route `{route.resource.address}` applies").assuming(route.assumption)
            if route["gateway"]:
                gateway |= flow
            else:
                hop = Hop("and is routed to an appliance", route.span)
                forwarded |= flow & Flow.through(hop, assumption=assume("the appliance passes it on"))
        return (gateway & self._translated(site, site.network)) | forwarded

    def _translated(self, site: Site, network: Part) -> Flow:
        flow = Flow.when(site.public, "it has an external address") & Flow.through(
            Hop("from its own address", site.span)
        )
        for router in self.survey.children(network, "router"):
            # Only regions that are both spelt out can be told apart.
            regions = {_region(router).literal, (site.region or SymbolicString()).literal}
            for nat in self.survey.children(Part.of(router.root, router.resource), "nat"):
                serves = ~nat.says("covers", "list_of_subnetworks") | self._lists(nat, site.subnet)
                serves &= Tristate.of(len(regions) == 1 or None in regions) & ~nat.says("type", "private")
                hop = Hop(f"through Cloud NAT `{nat.resource.address}`", nat.span)
                flow |= Flow.when(serves, "the NAT serves its subnet") & Flow.through(hop, assumption=nat.assumption)
        if not network.resource:
            flow |= OPEN.assuming(assume(f"network `{network.name}`, which is not in these files, has a NAT"))
        return flow

    def _lists(self, nat: Fields, subnet: Part | None) -> Tristate:
        listed = self.survey.parts(nat, "subnet")
        return Tristate.any(
            (each.same(subnet) if subnet else Tristate.MAYBE) & (Tristate.MAYBE if assumption else Tristate.YES)
            for each, assumption in listed
        )


def is_public(service: Fields) -> Tristate:
    return service.says("ingress", "ingress_traffic_all", "allow_all", "all", default=True)


def _region(fields: Fields) -> SymbolicString:
    """A zone lies in the region that starts its name."""
    given = (
        fields["region"][0].text
        if fields["region"]
        else fields.resource.provider.settings.get("region", SymbolicString())
    )
    spelt = given.literal or ""
    return SymbolicString.of(spelt.rpartition("-")[0]) if spelt.count("-") == 2 else given
