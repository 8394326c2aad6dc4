from seaglint.progress import with_time_left


def test_time_left_owes_nothing_to_start_up_or_to_batches():
    # Twenty seconds to start, and then a batch of 32 every two seconds.
    times = iter(20 + 2 * (number // 32) for number in range(320))
    shown = {done: left for _, done, left in with_time_left(range(320), 320, lambda: next(times))}
    assert {shown[done] for done in range(1, 65)} == {""}
    assert (shown[65], shown[161]) == ("0:00:16 left", "0:00:10 left")
