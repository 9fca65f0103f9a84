"""What the window shows of a store at one moment."""

from dataclasses import dataclass

from ebbing.demo.scopes import is_demo, is_demo_scope
from ebbing.erasure.pipeline import unfinished_erasures
from ebbing.erasure.undecided import waiting_on_decisions
from ebbing.model.enums import Action
from ebbing.model.records import Head
from ebbing.model.requests import Workload
from ebbing.privacy.register import workload
from ebbing.service.memories import Frame, Inspector, ReviewQueue, ViewFilter
from ebbing.service.stores import OpenStore, engine_of
from ebbing.signing.roles import Role, allows


@dataclass(frozen=True)
class ViewState:
    """The store through the view filter, and what needs a person now, whatever the view filter's date and search."""

    frame: Frame
    head: Head  # the queue reflects at least this event
    queue: ReviewQueue
    erasures: int
    unfinished_erasures: int
    undecided_erasures: int  # incomplete until their possible mentions are decided
    requests: Workload
    roles: frozenset[Role]  # this account's

    @property
    def seq(self) -> int:
        return self.head.seq

    @property
    def is_demo(self) -> bool:
        return is_demo(self.frame.snapshot.scope_names)

    @property
    def has_demo_scope(self) -> bool:
        return any(map(is_demo_scope, self.frame.snapshot.scope_names))

    def allows(self, action: Action) -> bool:
        """Whether this account's roles let it sign that."""
        return allows(self.roles, action)


def read_view_state(store: OpenStore, inspector: Inspector, view_filter: ViewFilter) -> ViewState:
    """Filter the memories, and count what waits for a person."""
    head = inspector.head()
    with engine_of(store).browse() as tx:
        erasures = sum(decision.action == Action.ERASURE for decision in tx.chain.genuine.values())
        unfinished, requests, roles = len(unfinished_erasures(tx)), workload(tx), tx.roles
        undecided = len(waiting_on_decisions(tx))
    frame = inspector.frame(view_filter)
    _ = frame.shown  # so that any searching is done here
    return ViewState(frame, head, inspector.queue(view_filter.scope), erasures, unfinished, undecided, requests, roles)
