from ebbing.storage.sqlite.index_terms import dead_terms
from ebbing.storage.sqlite.session import SqliteSession
from ebbing.storage.tables import Tables


def test_a_deleted_word_is_seen_in_the_pages_until_they_are_merged(engine, agent):
    with engine.write():
        for number in range(60):
            agent.remember(" ".join(f"policy{number}x{word} 设备" for word in range(40)))
        agent.remember("policy7x1a")
    with engine.database.write_connection() as connection:
        terms, dead = dead_terms(connection)
        assert (terms, dead) == (60 * 40 + 3, 0)
        Tables(SqliteSession(connection)).memories.delete([61])
    with engine.database.write_connection() as connection:
        assert dead_terms(connection) == (terms, 1)
    assert engine.database.scrubber.merge_index() == (terms - 1, 0)
