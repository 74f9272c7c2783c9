"""AWS's policy evaluation: whether a request is allowed, and by which statements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.model import patterns
from analyzer.model.assumptions import assume
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.aws.iam import arns, conditions, inputs
from analyzer.platforms.aws.iam.answers import NO, YES, Answer
from analyzer.platforms.aws.iam.arns import ANY, Arns
from analyzer.platforms.aws.iam.policies import Entry, Policy, Statement, statements_on
from analyzer.platforms.aws.iam.requests import Keys, KeyTable, Principal, Request, Target

_SAME_ACCOUNT = "the two are in the same account"
_UNSEEN_POLICY = assume("its own policy, which is not in these files, lets the caller in")


class Grant(NamedTuple):
    """A statement that allows an action, and how sure that is. `pattern` is its resource that covers the target."""

    action: str
    policy: Policy
    statement: Statement
    answer: Answer
    pattern: SymbolicString | None = None

    def provided(self, answer: Answer) -> Grant:
        return self._replace(answer=self.answer & answer)


class Decision(Struct, frozen=True):
    """The surest grant of each policy that allows a request, surest first. There is none if it is refused."""

    grants: tuple[Grant, ...] = ()

    @staticmethod
    def of(grants: Iterable[Grant]) -> Decision:
        best: dict[str, Grant] = {}
        for grant in sorted((each for each in grants if each.answer.possible), key=_uncertainty):
            best.setdefault(grant.policy.key, grant)
        return Decision(tuple(best.values()))

    @property
    def answer(self) -> Answer:
        return self.grants[0].answer if self.grants else NO

    def provided(self, answer: Answer) -> Decision:
        return Decision.of(grant.provided(answer) for grant in self.grants)

    def __or__(self, other: Decision) -> Decision:
        return Decision.of((*self.grants, *other.grants))


def _uncertainty(grant: Grant) -> tuple[bool, bool]:
    return not grant.answer.certain, grant.statement.opaque


class Evaluator:
    """Decides requests as AWS does, from identity and resource policies, boundaries and control policies."""

    def __init__(self, known: Arns, catalog: Catalog) -> None:
        self.arns = known
        self._keys = catalog.view(KeyTable)

    def decide(self, caller: Principal, action: str, target: Target, keys: Keys | None = None) -> Decision:
        """Whether a role or user may perform an action on the target, or on anything in an open-ended one."""
        if not mentions((*caller.policies, *(target.policies or ())), action):
            return Decision()
        request = Request(caller, action, target, keys or {}, self._keys)
        choices = self.choices(caller, [action], target)
        return Decision.of(grant for spellings in choices for grant in self._grants(caller, request, spellings))

    def decide_any(
        self, caller: Principal, actions: Sequence[str], target: Target, keys: Keys | None = None
    ) -> Decision:
        return reduce(Decision.__or__, (self.decide(caller, action, target, keys) for action in actions), Decision())

    def trusts(self, role: Principal, kind: str, name: SymbolicString, action: str, keys: Keys) -> Decision:
        """Whether a `service` or `federated` principal, of which `keys` say what is known, may assume a role."""
        request = Request(None, action, role.as_role(), keys, self._keys)
        found = [
            grant.provided(self._names_outsider(grant.statement, kind, name))
            for grant in self._applying(role.trust or (), request, (role.arn,))
        ]
        return Decision.of(_allowing(found)).provided(_not_denied(found))

    def anonymous(self, action: str, target: Target) -> Decision:
        """Whether the target's own policies allow a request that is not signed, and comes over the internet."""
        request = Request(None, action, target, self._keys.anonymous, self._keys)
        granted: list[Grant] = []
        for spellings in self.choices(None, [action], target):
            applying = self._applying(target.policies or (), request, spellings)
            found = [each.provided(_names_anyone(each.statement)) for each in applying]
            allowing = (each for each in found if each.statement.allows and not each.statement.opaque)
            granted += Decision.of(allowing).provided(_not_denied(found)).grants
        return Decision.of(granted)

    def choices(
        self, caller: Principal | None, actions: Sequence[str], target: Target
    ) -> list[tuple[SymbolicString, ...]]:
        """The ARNs worth trying where the caller has a choice: one to suit each pattern that allows something."""
        spellings = target.spellings or (target.arn,)
        if not target.open_ended and ANY not in spellings[0].pieces:
            return [spellings]
        suited = [SymbolicString.of("*"), *self.patterns(caller, actions, target, refusing=False)]
        found = (tuple(arns.within(start, each, target.open_ended) for start in spellings) for each in suited)
        return list(dict.fromkeys(found))

    def patterns(
        self, caller: Principal | None, actions: Sequence[str], target: Target, refusing: bool
    ) -> list[SymbolicString]:
        """The resources that statements on the actions allow and, if `refusing`, also those that they refuse."""
        context = Request(caller, "", target, keys={}, table=self._keys).context
        policies = target.policies or ()
        if caller:
            policies = (*caller.policies, *caller.boundary, *policies, *caller.account.control_policies())
        return [
            conditions.substitute(entry.text, context) or entry.text
            for statement in statements_on(policies, actions)
            if refusing or statement.allows != statement.resources.negated
            for entry in statement.resources.entries
        ]

    def _grants(self, caller: Principal, request: Request, spellings: tuple[SymbolicString, ...]) -> Iterator[Grant]:
        """The statements that allow a request on one ARN, each limited by the denies, the boundary and the controls."""
        target = request.target
        identity = list(self._applying(caller.policies, request, spellings))
        resource = list(self._applying(target.policies or (), request, spellings))
        if not identity and not resource:
            return
        bounds = list(self._applying(caller.boundary, request, spellings))
        bounded = _allowed(bounds) if caller.boundary else YES
        by_name, by_account = self._naming(caller, resource)
        denies = [*identity, *bounds, *by_name, *by_account]
        free = _not_denied(denies) & self._within_controls(caller, request, spellings)
        admitted = Answer.given(_UNSEEN_POLICY) if target.policies is None else _allowed(by_name + by_account)
        same = Answer.of(self.arns.same_account(caller.account.id, target.account), _SAME_ACCOUNT)
        for grant in _allowing(identity):
            yield grant.provided(free & bounded & self._let_in(grant, target, same, admitted))
        # Within an account, a resource policy that names the caller is enough.
        for grant in _allowing(by_name):
            limited = caller.kind == "role" and not is_public(grant.statement)
            yield grant.provided(free & same & (bounded if limited else YES))

    def _naming(self, caller: Principal, resource: list[Grant]) -> tuple[list[Grant], list[Grant]]:
        """The statements of a resource policy as far as they name the caller, and as far as they name its account."""
        by_name = [grant.provided(self._names_caller(grant.statement, caller)) for grant in resource]
        by_account = [grant.provided(self._names_account(grant.statement, caller)) for grant in resource]
        return by_name, by_account

    def _let_in(self, grant: Grant, target: Target, same: Answer, admitted: Answer) -> Answer:
        """Whether the target's side honours a grant of the caller's own policies."""
        if same.truth is Tristate.MAYBE and not admitted.certain:
            # The two are in different roots, which only a name can join.
            if grant.pattern and self.arns.anchor(grant.pattern) == target.arn:
                same = YES
            elif not grant.pattern or arns.is_bare(grant.pattern):
                return NO
        return admitted if target.guarded else admitted | same

    def _within_controls(self, caller: Principal, request: Request, spellings: tuple[SymbolicString, ...]) -> Answer:
        """Whether each level of control policies allows it. Terraform does not show AWS's own, which allows all."""
        found = YES
        for level in caller.account.controls:
            applying = list(self._applying(level, request, spellings))
            found &= _not_denied(applying)
            if any(statement.allows for policy in level for statement in policy.statements):
                found &= Answer.given(assume("`FullAWSAccess` is still attached to the account")) | _allowed(applying)
        return found

    def _applying(
        self, policies: Iterable[Policy], request: Request, spellings: tuple[SymbolicString, ...]
    ) -> Iterator[Grant]:
        """The statements, denies too, whose action, resource and conditions fit."""
        for policy in policies:
            for statement, answer in policy.covering(request.action):
                covered, pattern = self._covers(statement, request, spellings)
                if covered.possible:
                    answer &= covered & Answer.all(
                        conditions.holds(each, request.context, statement.allows, self.arns)
                        for each in statement.conditions
                    )
                    if answer.possible:
                        yield Grant(request.action, policy, statement, answer, pattern)

    def _covers(
        self, statement: Statement, request: Request, spellings: tuple[SymbolicString, ...]
    ) -> tuple[Answer, SymbolicString | None]:
        """Whether a statement's resources cover the target, and the pattern that does so most surely."""
        best, by = NO, None
        for entry in statement.resources.entries:
            if (pattern := conditions.substitute(entry.text, request.context)) is None:
                continue
            found = Tristate.any(self.arns.covers(pattern, arn, request.target.arn) for arn in spellings)
            if found is Tristate.NO:
                continue
            answer = Answer.of(found, _covering_words(pattern, spellings[0])) & Answer.given(entry.assumption)
            if statement.opaque:
                answer = YES
            if answer.truth.value > best.truth.value:
                best, by = answer, pattern
        return statement.resources.answer(best, "Resource"), None if statement.resources.negated else by

    def _names_caller(self, statement: Statement, caller: Principal) -> Answer:
        if not statement.principals:
            return NO
        found = Answer.any(self._is_caller(entry, caller) for entry in statement.principals_of_kind("aws"))
        return statement.principals.answer(found, "Principal")

    def _is_caller(self, entry: Entry, caller: Principal) -> Answer:
        if entry.text.literal == "*":
            found = Tristate.YES
        elif arns.is_opaque(entry.text):
            likely = arns.made_from(entry.text, caller.arn) or inputs.suggests(inputs.variable(entry.text), caller)
            likely = likely or ("/" in str(entry.text) and arns.last_name(entry.text) == arns.last_name(caller.arn))
            found = Tristate.of(entry.text == caller.arn) | (Tristate.MAYBE if likely else Tristate.NO)
        elif patterns.has_wildcard(entry.text):  # a principal takes no partial wildcard
            found = Tristate.NO
        else:
            found = self.arns.covers(role_of_session(entry.text), caller.arn)
        return Answer.of(found, f"a principal that is not known is {caller.node}") & Answer.given(entry.assumption)

    def _names_account(self, statement: Statement, caller: Principal) -> Answer:
        if not statement.principals or statement.principals.negated:
            return NO
        return Answer.any(self._is_account(entry, caller) for entry in statement.principals_of_kind("aws"))

    def _is_account(self, entry: Entry, caller: Principal) -> Answer:
        arn = arns.parse(entry.text)
        # An account's admin can become any principal in it.
        whole = not arn or arn.resource.literal == "root" or caller.kind == "admin"
        account = (arn.account if arn else entry.text) if whole else None
        found = Tristate.NO
        if account and not patterns.has_wildcard(account):
            found = self.arns.same_account(account, caller.account.id)
        return Answer.of(found, "the policy names the caller's account") & Answer.given(entry.assumption)

    def _names_outsider(self, statement: Statement, kind: str, name: SymbolicString) -> Answer:
        if not statement.principals:
            return NO
        found = Answer.any(
            Answer.of(self.arns.covers(entry.text, name) | entry.text.equals(name), f"the role trusts `{name}`")
            & Answer.given(entry.assumption)
            for entry in statement.principals_of_kind(kind)
        )
        return statement.principals.answer(found, "Principal")


def mentions(policies: Iterable[Policy], *actions: str) -> bool:
    """Whether any statement could allow one of the actions: a quick test before the full one."""
    return any(each.allows for policy in policies for action in actions for each, _ in policy.covering(action))


def role_of_session(text: SymbolicString) -> SymbolicString:
    """The role's ARN for that of one of its sessions; anything else is itself."""
    arn = arns.parse(text)
    parts = arns.split(arn.resource, "/", 2) if arn else []
    if not arn or len(parts) < 3 or parts[0].literal != "assumed-role":
        return text
    return arn._replace(service=SymbolicString.of("iam"), resource=SymbolicString.of("role/", parts[1])).text


def is_public(statement: Statement) -> bool:
    return any(entry.text.literal == "*" for entry in statement.principals_of_kind("aws"))


def _names_anyone(statement: Statement) -> Answer:
    found = Answer.any(
        Answer.given(each.assumption) for each in statement.principals_of_kind("aws") if each.text.literal == "*"
    )
    return statement.principals.answer(found, "Principal") if statement.principals else NO


def _allowing(applying: Iterable[Grant]) -> list[Grant]:
    return [grant for grant in applying if grant.statement.allows]


def _allowed(applying: Iterable[Grant]) -> Answer:
    return Answer.any(grant.answer for grant in _allowing(applying))


def _not_denied(applying: Iterable[Grant]) -> Answer:
    return Answer.all(
        Answer.of(~each.answer.truth, f"the deny in {each.policy.summary} does not apply")
        for each in applying
        if not each.statement.allows
    )


def _covering_words(pattern: SymbolicString, arn: SymbolicString) -> str:
    unknown = [each for each in (*pattern.symbols, *arn.symbols) if not each.unique]
    apart = [each for each in unknown if (each in pattern.pieces) != (each in arn.pieces)] or unknown
    names = " or ".join(dict.fromkeys(f"`{each.name}`" for each in apart))
    return f"the value of {names} makes the statement cover it" if names else "the statement covers it"
