from ragcanary.explore.novelty import Novelty

USUAL = ('"a" is put', '"a" is edited', '"a" is deleted', '"a" is put')
RENAMED = tuple(line.replace('"a"', '"b"') for line in USUAL)
RARE = ('"a" is put', '"a" is trashed')


def choice(novelty, *first):
    offers = (novelty.offer(program) for program in (*first, *[USUAL] * 1000))
    return next(chosen for chosen in offers if chosen)


def test_a_story_already_played_gives_way_to_a_new_one():
    novelty = Novelty()
    assert choice(novelty, RARE) == USUAL
    assert choice(novelty, RENAMED, RARE) == RARE
