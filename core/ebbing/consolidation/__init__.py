"""Turning a run's messages into what is worth remembering, with or without a language model."""

from ebbing.consolidation.digesting import consolidate
from ebbing.consolidation.endpoint import ChatEndpoint
from ebbing.consolidation.summaries import summarise
from ebbing.consolidation.terms import Digest, Message, Model

__all__ = ["ChatEndpoint", "Digest", "Message", "Model", "consolidate", "summarise"]
