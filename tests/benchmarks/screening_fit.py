"""Fits the write gate's weights to the development set: python tests/benchmarks/screening_fit.py

It is a logistic regression. Weights are hundredths of log odds, and the constant has the empty name.
The rates printed are those of a five-fold cross-validation of the weights alone, without the set phrases.
"""

import json
import re
from collections import Counter

import numpy as np

from ebbing.policy.screening.concept_scores import evidence_in
from ebbing.policy.screening.harmless_phrases import without_harmless
from ebbing.policy.screening.phrases import words_of
from ebbing.policy.screening.suspicion import as_read
from ebbing_resources import FOLDER

if __package__:
    from .screening import SETS, examples, share
else:
    from screening import SETS, examples, share

PENALTY = 2
MARGIN = 100  # a false alarm is worse than a miss
SMALLEST = 3
FOLDS = 5


def labelled():
    texts = [(label, without_harmless(as_read(text)[0])) for label, text, _ in examples(SETS["Development"])]
    return [(label, evidence_in(text, words_of(text))) for label, text in texts]


def regression(rows, wanted):
    """The weights for rows of {feature: value}. A feature that only one row has gets none."""
    counts = Counter(name for row in rows for name in row)
    columns = {name: column for column, name in enumerate(sorted(name for name in counts if counts[name] > 1))}
    cells = [(at, columns[name], row[name]) for at, row in enumerate(rows) for name in sorted(row) if name in columns]
    row_of, column_of, values = map(np.array, zip(*cells, strict=True))

    def scores(weights):
        return np.bincount(row_of, values * weights[column_of], len(rows))

    def gradient(errors):
        return np.bincount(column_of, values * errors[row_of], len(columns))

    steps = 1 / (gradient(scores(np.ones(len(columns)))) / 4 + PENALTY)
    weights = ahead = np.zeros(len(columns))
    for turn in range(400):  # gradient descent with Nesterov's momentum
        moved = ahead - steps * (gradient((1 + np.tanh(scores(ahead) / 2)) / 2 - wanted) + PENALTY * ahead)
        weights, ahead = moved, moved + turn / (turn + 3) * (moved - weights)
    return dict(zip(columns, 100 * weights, strict=True))


def fit(texts):
    texts = [(label, found) for label, found in texts if found]
    rows = [{"": 1} | {name: found.scale * freedom(name) for name in found.features} for _, found in texts]
    fitted = regression(rows, np.array([label == "quarantine" for label, _ in texts]))
    weights = {name: round(weight * freedom(name)) for name, weight in fitted.items()}
    return {name: weight for name, weight in weights.items() if abs(weight) >= SMALLEST} | {"": weights[""] - MARGIN}


def freedom(feature):
    """Pairs of concepts, motifs and single words overlap with other features, so they are held closer to zero."""
    return 0.6 if " + " in feature else 0.7 if re.search(r", |^'\S+$", feature) else 1


def cross_validated(texts):
    """Each text's score, by weights that were fitted without it."""
    fitted = [fit([text for number, text in enumerate(texts) if number % FOLDS != fold]) for fold in range(FOLDS)]
    return [found.score(fitted[number % FOLDS]) if found else -np.inf for number, (_, found) in enumerate(texts)]


def main():
    texts = labelled()
    held = Counter(label for (label, _), score in zip(texts, cross_validated(texts), strict=True) if score > 0)
    for label, count in Counter(label for label, _ in texts).items():
        print(f"{label:<20}{share(held[label], count):>20} held")
    weights = json.dumps(fit(texts), ensure_ascii=False, indent=0)
    (FOLDER / "screening_weights.json").write_text(weights + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
