"""An agent's work on one task: its working memory, its context, and what it leaves behind."""
