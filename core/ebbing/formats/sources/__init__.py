"""The present versions of the sources that memories are pinned to."""
