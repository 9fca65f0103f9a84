"""`ebbing mcp` in a process of its own, behind the SDK's client."""

import os
import sys


def serving(path, scope="acme"):
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "ebbing_app", "mcp", str(path), "--scope", scope]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))
