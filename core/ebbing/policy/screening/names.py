"""People's names, found by Presidio with a spaCy model that is already installed."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

from ebbing.model.errors import EbbingError
from ebbing.policy.screening.findings import Span

_MODELS = ("en_core_web_lg", "en_core_web_md", "en_core_web_sm")
_ADVICE = 'Run `pip install "ebbing[names]"`, then `python -m spacy download en_core_web_sm`.'
# spaCy's memory grows with the text, and its tokenizer is slower than linear in the length of a word.
_PIECE = 10_000
_OVERLAP = 200
_NOT_A_WORD = re.compile(r"\S{65,}|\[[a-z_]+\]")
_NAME = re.compile(r"\S+(?:\s\S+)*")


def check_names_available() -> None:
    """Raises EbbingError, with advice, unless names can be detected."""
    _presidio()


def find_names(text: str) -> Iterator[Span]:
    engine, recognizer = _presidio()
    text = _NOT_A_WORD.sub(lambda match: " " * len(match[0]), text)
    for offset in range(0, max(1, len(text) - _OVERLAP), _PIECE - _OVERLAP):
        piece = text[offset : offset + _PIECE]
        for result in recognizer.analyze(piece, ["PERSON"], engine.process_text(piece, "en")):
            # The model may draw a blanked stretch into a name.
            for name in _NAME.finditer(piece, result.start, result.end):
                yield offset + name.start(), offset + name.end()


@cache
def _presidio() -> tuple[Any, Any]:
    try:
        import spacy
        from presidio_analyzer.nlp_engine import SpacyNlpEngine
        from presidio_analyzer.predefined_recognizers import SpacyRecognizer
    except ImportError as error:
        raise EbbingError(f"Screening for names needs Presidio, which is not installed. {_ADVICE}") from error
    model = next((name for name in _MODELS if find_spec(name)), None)
    if model is None:
        raise EbbingError(f"Screening for names needs an English spaCy model, and none is installed. {_ADVICE}")
    # The engine's own load() downloads a missing model, and AnalyzerEngine's other recognizers fetch a list of
    # domains. So the model is loaded here, and only the recognizer for names is used.
    engine = SpacyNlpEngine(models=[{"lang_code": "en", "model_name": model}])
    try:
        engine.nlp = {"en": spacy.load(model, exclude=["parser"])}
    except (OSError, ValueError) as error:
        raise EbbingError(f"The spaCy model {model} cannot be loaded. {_ADVICE}") from error
    return engine, SpacyRecognizer(supported_entities=["PERSON"])
