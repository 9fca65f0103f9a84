"""The health report: what a store holds that it should not."""

from ebbing.external.health import FINDINGS_KEPT, Health, HealthCheck, HealthFinding, health_report
from ebbing.model.progress import Progress
from ebbing.service.stores import OpenStore, engine_of, external_of

__all__ = ["FINDINGS_KEPT", "Health", "HealthCheck", "HealthFinding"]


def check_health(store: OpenStore, scope: str | None, progress: Progress) -> Health:
    """Read every memory for deleted text, secrets, personal data, injections and duplicates. It changes nothing."""
    return health_report(external_of(store) or engine_of(store), scope, progress)
