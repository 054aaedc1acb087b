import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def together(*actions):
    """Run the actions at the same moment, each on its own database connection, and return their results."""
    ready = threading.Barrier(len(actions))

    def run(action):
        try:
            connection.ensure_connection()
            ready.wait(60)
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))
