from datetime import timedelta

from ebbing import Store
from ebbing.model.memory import memory_json
from ebbing.service.keys import enrol_reviewer


def fill(store, clock):
    """Two scopes, with a little of everything that an export must carry."""
    acme, globex, dana = store.agent("acme", name="triage"), store.agent("globex"), store.reviewer("dana")
    store.set_source_version("acme", "REQ-88", "4", text="Refunds take 30 days")
    post = acme.remember("Ana wants invoices by post", origin="trusted", subjects=["Ana"], request="CR-1", run="r1")
    relation = acme.propose_relation("CR-4410", "duplicate_of", "REQ-88", pins={"REQ-88": "4"})
    procedure = acme.propose_procedure("claim_intake", "Check cover", ["Find the policy", "Compare dates"])
    fact = acme.remember("Most invoices go by post", kind="fact", derived_from=[post.id], run="r1")
    summary = acme.remember("Post is the usual way", derived_from=[fact.id])
    door = globex.remember("The lift at Globex is out of order", expires=clock() + timedelta(days=3))
    tea = globex.remember("Ben drinks tea,\nnever coffee: 设备 \u202e", subjects=["Ben"], fields={"tags": ["drink"]})
    cleo = globex.remember("Cleo moved to Leeds", subjects=["Cleo"])
    globex.remember("Ben drinks cocoa now", subjects=["Ben"], supersedes=tea.id)
    clock.advance(days=1)
    acme.recall("invoices")
    dana.confirm(relation.id)
    dana.confirm(procedure.id)
    dana.grant(post.id, ["send_email"])
    dana.reject(fact.id, reason="One case is not most")
    dana.keep(door.id)
    clock.advance(days=1)
    acme.record_outcome(procedure.id, success=True)
    dana.set_importance(summary.id, 0.75)
    dana.revise(door.id, "The lift at Globex is being mended")
    dana.hold(subject="Ben", ground="legal-claims", owner="Legal", review_on=clock().date(), note="Claim 12")
    dana.restrict(id=cleo.id)
    store.set_source_version("acme", "REQ-88", "5", text="Refunds take 14 days")
    clock.advance(days=2)


def trust(engine, key, folder, roles=("review",)):
    enrol_reviewer(Store(engine), "owner", key, "the other store", roles, folder / "admission.json")


def listed(store, at=None):
    return [memory_json(memory) for memory in store.memories(at=at)]
