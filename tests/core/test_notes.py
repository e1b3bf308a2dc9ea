"""A short note must be found, also by a weak vector index that holds many other canaries."""

from operator import mul

from ragcanary.adapters.vectors import hashed_embedding
from ragcanary.canaries.notice import with_notice
from ragcanary.canaries.text import Author
from ragcanary.canaries.words import Words

RUN = "rc6b3b8410843e3"


def test_each_topic_of_a_note_puts_it_among_the_first_five():
    author = Author(Words(RUN, "t6kqv", 1, 1), "en", 1000)
    others = [hashed_embedding(author.section().text, 96) for _ in range(300)]
    ranks = []
    for note in (author.note() for _ in range(20)):
        vector = hashed_embedding(with_notice(note, f"{RUN}-0001"), 96)
        for topic in note.passages[0].topics:
            query = hashed_embedding(topic, 96)
            score = sum(map(mul, query, vector))
            ranks.append(sum(sum(map(mul, query, other)) > score for other in others))
    assert sum(rank >= 5 for rank in ranks) <= 1
