"""Records, vocabulary and errors. Imports nothing else from Ebbing."""
