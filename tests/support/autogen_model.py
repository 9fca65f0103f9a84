"""A model for AutoGen that notes its prompts and always agrees."""

from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage

_USAGE = RequestUsage(prompt_tokens=0, completion_tokens=0)


class ScriptedClient(ChatCompletionClient):
    model_info = capabilities = dict.fromkeys(
        ("vision", "function_calling", "json_output", "structured_output", "family")
    )
    create_stream = close = actual_usage = total_usage = count_tokens = remaining_tokens = None

    def __init__(self):
        self.prompts = []

    async def create(self, messages, **options):
        self.prompts.append("\n".join(str(message.content) for message in messages))
        return CreateResult(finish_reason="stop", content="Yes.", usage=_USAGE, cached=False)
