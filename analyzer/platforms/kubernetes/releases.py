"""What the object that stands for an unread release says of it, beyond what its pod template does."""

from __future__ import annotations

from collections.abc import Iterator

from analyzer.catalog.sandboxes import Signals
from analyzer.model.assumptions import Assumption, assume
from analyzer.model.evidence import Indicator
from analyzer.model.facts.kubernetes import RELEASE_ANNOTATION
from analyzer.model.structs import replace
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.podspec import PodSpec

AS_VALUES_SAY = assume("the chart, which was not read, uses its values as charts usually do")


def release_of(root: Field) -> str:
    """The name of the unread release that an object stands in for, if it does."""
    return root.at("metadata.annotations")[RELEASE_ANNOTATION].string()


def chart_of(root: Field) -> str:
    """The name of the chart, if the object stands for its release as a whole."""
    return root.at("spec.chart").string() if root.resource.is_opaque else ""


def service_names(root: Field) -> list[str]:
    """The names that the release's Services would have by convention."""
    return root.at("spec.services").strings() if root.resource.is_opaque else []


def unless_own_policy(root: Field) -> Assumption | None:
    """What a connection assumes that no policy in the files decides."""
    if root.resource.is_opaque and root.at("spec.hasOwnPolicy").truth() is Tristate.YES:
        return assume(f"the network policy that the values of `{release_of(root)}` turn on allows it")
    return None


def possibly(pod: PodSpec) -> PodSpec:
    """The pod, of which all that its containers hold is only possible."""
    containers = (replace(container, assumption=container.assumption or AS_VALUES_SAY) for container in pod.containers)
    return PodSpec(pod.specs, tuple(containers))


def indicators(chart: str, signals: Signals) -> Iterator[Indicator]:
    """The evidence in a chart's name that it deploys a sandbox. A chart is often named as its image is."""
    is_known = any(not row.is_conditional for row in signals.image_rows(f"charts/{chart}"))
    if chart and (is_known or signals.strong_word(chart)) and not signals.names_helper(chart):
        yield Indicator("chart", chart)
