"""A real LangGraph graph, whose model is stood in for, and some conversations with it."""

import pytest

# By thread: the user's id, and the first message.
CONVERSATIONS = {
    # Its length is stored as the byte of a letter, right before the name.
    "named": (None, "Ana Ruiz here. My biopsy came back and I would like to talk about it."),
    "hers": ("ana@example.com", "I start chemotherapy on Monday"),
    "removed": (None, "This is Ana Ruiz, and I live at 4 Quince Lane"),
    "bens": ("ben", "Book a table for me and Ana Ruiz"),
    "maybe": (None, "Ruiz asked for the invoice"),
    "other": ("tom", "Which tea goes with scones?"),
}


def converse(saver):
    graphs = pytest.importorskip("langgraph.graph")
    from langchain_core.messages import AIMessage, RemoveMessage

    builder = graphs.StateGraph(graphs.MessagesState)
    builder.add_node("answer", lambda state: {"messages": [AIMessage("Noted, thank you.")]})
    builder.add_edge(graphs.START, "answer")
    graph = builder.compile(checkpointer=saver)
    for thread, (user, text) in CONVERSATIONS.items():
        config = {"configurable": {"thread_id": thread, **({"user_id": user} if user else {})}}
        first = graph.invoke({"messages": [("user", text)]}, config)["messages"][0]
        if thread == "removed":
            graph.update_state(config, {"messages": [RemoveMessage(id=first.id)]})
            assert text not in str(graph.get_state(config).values)
    return graph


def remembered(graph):
    configs = {thread: {"configurable": {"thread_id": thread}} for thread in CONVERSATIONS}
    return sorted(
        t for t, config in configs.items() if graph.get_state(config).values or [*graph.get_state_history(config)]
    )
