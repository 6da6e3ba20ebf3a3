"""Which connected agents report what a rule is about, and which can be stopped from breaking it.

It only reads the agents' files, and runs nothing, so a hover can ask.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from pmb_lsp.agents import all_agents
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.events import EventKind
from pmb_lsp.agents.wiring.cautions import unreadable
from pmb_lsp.agents.wiring.parts import ATTEMPTS, QUOTING
from pmb_lsp.agents.wiring.setup import listed
from pmb_lsp.agents.wiring.sites import Site, plugin_sites, sites_where, wired_checkout
from pmb_lsp.domain.rule import Rule, form_of
from pmb_lsp.workspace.checkout import Checkout

NO_AGENT = "No agent is connected here, so none can be stopped; run `pmb-lsp setup`."

Status = Literal["stopped", "not_refused", "not_sent_back", "outdated", "switched_off", "untrusted"]


class Hold(NamedTuple):
    """What enforcing a rule does to one connected agent."""

    agent: Agent
    status: Status
    is_users: bool = False  # its hooks are in the user's own files

    @property
    def obstacle(self) -> str | None:
        """A sentence, unless it is stopped."""
        title, connect = self.agent.title, f"pmb-lsp connect {self.agent.name}{' --user' * self.is_users}"
        return {
            "not_refused": f"{title} has no hooks, so it cannot be stopped.",
            "not_sent_back": f"{self.agent.not_sent_back or title} cannot be sent back at the end of a turn.",
            "outdated": f"{title} cannot be stopped until `{connect}` has updated its hooks.",
            "switched_off": f"{title} cannot be stopped while its settings keep the hooks from running.",
            "untrusted": f"{title} cannot be stopped until our hooks are trusted and on in /hooks.",
        }.get(self.status)


def holds(checkout: Checkout, rule: Rule) -> list[Hold]:
    """For each connected agent. One that stands for two, as Windsurf does, may have two."""
    return [hold for agent in all_agents().values() for hold in _holds(agent, checkout, rule)]


def describe_holds(checkout: Checkout, rule: Rule) -> str:
    found = holds(checkout, rule)
    if not found:
        return NO_AGENT
    stopped = [hold.agent.title for hold in found if hold.status == "stopped"]
    obstacles = filter(None, (hold.obstacle for hold in found))
    return " ".join([*([f"It can stop {listed(stopped)}."] if stopped else []), *obstacles])


def is_reported(checkout: Checkout, rule: Rule) -> bool:
    """Whether some connected agent's hooks send all the events by which the rule is judged."""
    for agent in all_agents().values():
        sites = _hook_sites(agent, checkout)
        if _is_sent(agent, sites, _judged_by(rule)) and not _is_switched_off(agent, checkout, sites):
            return True
    return False


def _holds(agent: Agent, checkout: Checkout, rule: Rule) -> Iterator[Hold]:
    sites = _hook_sites(agent, checkout)
    if not sites and not any(_connected_sites(agent, checkout, hooks=False)):
        return
    if not (dialect := agent.dialect):
        yield Hold(agent, "not_refused")
        return
    judged_by = _judged_by(rule)
    is_at_stop = "stop" in judged_by
    # A rule that forbids a command or an edit needs no earlier event.
    needed: set[EventKind] = judged_by if "run" in rule or is_at_stop else set()
    event = "Stop" if is_at_stop else dialect.before_tool[0]
    if is_at_stop and not dialect.sends_back:
        yield Hold(agent, "not_sent_back")
    elif not _is_sent(agent, sites, needed if is_at_stop else needed | {"attempt"}):
        yield Hold(agent, "outdated", bool(sites) and not sites[0].checkout)
    elif _is_switched_off(agent, checkout, sites):
        yield Hold(agent, "switched_off")
    elif all(agent.distrusts(site, event) for site in sites):
        yield Hold(agent, "untrusted")
    else:
        yield Hold(agent, "stopped")
        if is_at_stop and agent.not_sent_back:
            yield Hold(agent, "not_sent_back")


def _judged_by(rule: Rule) -> set[EventKind]:
    match form_of(rule):
        case "never_run":
            return {"command"}
        case "run":
            return {"edit", "command"} if "before" in rule else {"edit", "command", "stop"}
        case "also_change":
            return {"edit", "stop"}
    return {"edit"}


def _hook_sites(agent: Agent, checkout: Checkout) -> list[Site]:
    return list(_connected_sites(agent, checkout, hooks=True))


def _connected_sites(agent: Agent, checkout: Checkout, *, hooks: bool) -> Iterator[Site]:
    for scope in (wired_checkout(agent, checkout), None):
        yield from sites_where(lambda site: (site.role == "hooks") == hooks and site.is_wired, agent, scope)
    yield from (site for site in plugin_sites(agent, checkout) if (site.role == "hooks") == hooks)


def _is_sent(agent: Agent, sites: list[Site], kinds: set[EventKind]) -> bool:
    """By every file of the project's, or by every file of the user's."""
    scopes = ([site for site in sites if bool(site.checkout) == is_own] for is_own in (True, False))
    return any(scope and not any(kinds & _kinds(agent, site.lacks) for site in scope) for scope in scopes)


def _kinds(agent: Agent, lacks: Iterable[str]) -> set[EventKind]:
    """The events that never come from hooks that lack these."""
    assert agent.dialect
    kinds: dict[str, set[EventKind]] = {name: {kind} for name, kind in agent.dialect.moments.items()}
    kinds[ATTEMPTS], kinds[agent.dialect.after_tool[0]] = {"attempt"}, {"edit", "command"}
    kinds[QUOTING] = {"attempt", "edit", "command", "stop"}
    return {kind for name in lacks for kind in kinds.get(name, ())}


def _is_switched_off(agent: Agent, checkout: Checkout, sites: list[Site]) -> bool:
    switches = takewhile(lambda each: each[0] == "hooks", agent.switches(checkout, sites))
    is_ignored = all(unreadable(agent, site) for site in sites)
    return is_ignored or any(any(settings) for _, settings in switches)
