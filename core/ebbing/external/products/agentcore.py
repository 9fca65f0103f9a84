"""Amazon Bedrock AgentCore's memory records, as the AWS command line prints them."""

from functools import partial
from itertools import pairwise
from typing import Any

from ebbing.external.fields.headings import marked_owner
from ebbing.external.fields.values import names_in, rest_of, time_of
from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.source import ExternalMemory, ExternalSource

_WRAPPERS = ("memoryRecordSummaries", "memoryRecords", "memoryRecord")
_CAVEAT = "The owner is taken from each record's namespace."
PARTIAL_LISTING = "The listing has a token for a further page, so it may be incomplete."
_PRECEDES_OTHER_ID = {"strategy", "strategies", "session", "sessions"}
_TOPICS = {"facts", "preferences", "summaries", "summary", "semantic", "episodes", "memories", "default"}


def recognise(probe: PathProbe) -> ExternalSource | None:
    at = tuple(filter(probe.has_key, _WRAPPERS))[:1]
    # The option --query prints the list without its wrapper.
    if not at and "memoryRecordId" not in probe.first_record():
        return None
    has_more = probe.has_value("nextToken", "NextToken")
    return ExternalSource(
        "agentcore",
        "AgentCore memory listing",
        str(probe.path),
        partial(probe.memories, _memory, *at),
        paths={"file": probe.path},
        caveats=(_CAVEAT, PARTIAL_LISTING) if has_more else (_CAVEAT,),
    )


def _memory(where: str, record: dict[str, Any]) -> ExternalMemory:
    content, identifier = record.get("content"), str(record.get("memoryRecordId"))
    return ExternalMemory(
        where=where,
        locator=identifier,
        has_id=bool(identifier),
        text=content.get("text", "") if isinstance(content, dict) else content or "",
        owners=names_in([owner for namespace in names_in(record.get("namespaces")) for owner in _owner(namespace)]),
        created=time_of(record.get("createdAt")),
        extra=rest_of(record, "content", "memoryRecordId", "createdAt"),
    )


def _owner(namespace: str) -> tuple[str, ...]:
    labels = [label for label in namespace.split("/") if label]
    # As in /summaries/{actorId}/{sessionId}: what follows the topic, unless it is said to be something else.
    after_topic = [label for before, label in pairwise(labels) if before.lower() in _TOPICS]
    others = [
        label
        for before, label in pairwise(["", *labels])
        if label.lower() not in _TOPICS | _PRECEDES_OTHER_ID and before.lower() not in _PRECEDES_OTHER_ID
    ]
    return marked_owner(labels) or tuple([label for label in after_topic if label in others][:1] or others[-1:])


PRODUCT = Product(order=110, recognise=recognise)
