"""FAISS indexes on the CPU that stand in for those on cards, and hold the code to a card's rules."""

import threading
import time

import faiss

from momentsearch.search import nearest as searching
from momentsearch.store import nearest


def use_pretend_cards(monkeypatch, *, cards=1, room=10**9, most_results=2048, slowness_s=0):
    """Returns a list that gains the card, the number of queries and the count of each search."""
    asked, used, busy = [], [0] * cards, [threading.Lock() for _ in range(cards)]

    def empty_index(card, width):
        class OnCard(faiss.IndexFlatIP):
            def add(self, rows):
                if used[card] + len(rows) > room:
                    raise RuntimeError("out of memory")
                used[card] += len(rows)
                super().add(rows)

            def search(self, probes, count, params):
                assert params is None, "a card may ignore a filter"
                assert busy[card].acquire(blocking=False), "a card's indexes are not thread-safe"
                asked.append((card, len(probes), count))
                time.sleep(slowness_s)
                busy[card].release()
                return super().search(probes, count)

        return OnCard(width)

    made = [nearest._Card(number) for number in range(cards)]
    monkeypatch.setattr(nearest, "_cards", lambda device: made)
    monkeypatch.setattr(nearest, "_empty_gpu_index", empty_index)
    monkeypatch.setattr(nearest, "GPU_MOST_RESULTS", most_results)
    monkeypatch.setattr(searching, "_EXACT_UP_TO", 0)
    return asked
