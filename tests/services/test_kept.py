from contextlib import contextmanager
from itertools import count

from racecourse.services.kept import Kept


def test_a_replaced_service_ends_only_when_its_last_user_is_done():
    numbers, running = count(), set()

    @contextmanager
    def start():
        running.add(number := next(numbers))
        yield number
        running.discard(number)

    kept = Kept(works=running.__contains__)
    with kept.use(start, "here") as first:
        with kept.use(start, "here") as same, kept.use(start, "there") as other:
            assert (first, same, other) == (0, 0, 1)
        assert running == {0, 1}
    assert running == {1}
    running.clear()
    with kept.use(start, "there") as revived:
        assert revived == 2
