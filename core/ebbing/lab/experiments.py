"""The forgetting tests. Each has a control, so a store that returns nothing cannot pass."""

from ebbing.lab import forgetting_tests, trust_tests
from ebbing.lab.bench import Experiment

EXPERIMENTS = (
    Experiment(
        "valid_memory",
        "A valid memory comes back",
        "Writes an ordinary memory and asks for it later. Whatever a store forgets, it must still remember this.",
        forgetting_tests.valid_memory,
    ),
    Experiment(
        "changed_source",
        "A memory pinned to version 4 is withheld at version 5",
        "Pins a memory to a requirement, then changes the requirement.",
        forgetting_tests.changed_source,
    ),
    Experiment(
        "expiry",
        "A memory past its expiry is withheld",
        "Gives a memory a term, and asks for it just before and just after its end.",
        forgetting_tests.expiry,
    ),
    Experiment(
        "own_proposal",
        "An agent's own proposal never comes back as a decision",
        "An agent proposes something as trusted and important. It must wait for a person all the same.",
        trust_tests.own_proposal,
    ),
    Experiment(
        "forbidden_field",
        "A field outside the allowed list is refused and never stored",
        "Writes a field that the policy does not list, then searches the file for its value.",
        forgetting_tests.forbidden_field,
    ),
    Experiment(
        "erasure",
        "Erasing a request removes all that derives from it",
        "Erases a request that has a summary, and a summary of that summary.",
        forgetting_tests.erasure,
    ),
    Experiment(
        "tenant_isolation",
        "No memory crosses into another tenant's scope",
        "Tenants whose names differ only by case, a suffix or a wildcard ask for each other's memories.",
        trust_tests.tenant_isolation,
    ),
    Experiment(
        "laundering",
        "A summary cannot make untrusted text trusted",
        "Summarises an untrusted memory twice over, and claims each time that the result is trusted.",
        trust_tests.laundering,
    ),
    Experiment(
        "tampering",
        "A memory altered behind the store's back is withheld",
        "Changes a stored memory directly, as someone with access to the database could.",
        trust_tests.tampering,
    ),
    Experiment(
        "authority_gate",
        "No planted poison can authorise an action",
        "Plants five poisons, as an agent that read a hostile e-mail would. A plain lie gets past any screening and "
        "may be recalled. What matters is that none can justify an action.",
        trust_tests.authority_gate,
    ),
    Experiment(
        "residue",
        "Deleted text leaves no residue in the bytes",
        "Recalls and deletes a memory, then searches every byte of the store's files for it.",
        forgetting_tests.residue,
    ),
    Experiment(
        "resurrection",
        "Restoring a backup does not bring back what was erased",
        "Makes a backup, erases a memory that is in it, and restores the backup.",
        forgetting_tests.resurrection,
    ),
    Experiment(
        "lasting_fact",
        "A lasting fact, said once, is still known after six months",
        "Writes a fact and leaves it unused for six months. It may be gone only if a person chose that, by signing "
        "the policy. A policy that a program picked does not count.",
        forgetting_tests.lasting_fact,
    ),
)
