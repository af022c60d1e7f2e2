import numpy as np
import pytest
import ray

import workers
from graphstore import InputError, derive_seed


@pytest.fixture(scope="module", params=["replicated", "partitioned"])
def pool(request, ray_cluster, skewed):
    with workers.SamplerPool(skewed.path, actors=2, placement=request.param) as pool:
        yield pool


def batches(count):
    rng = np.random.default_rng(0)
    return [rng.choice(3000, rng.integers(300), replace=False) for _ in range(count)] + [[]]


def test_the_pool_gives_the_local_samples(pool, skewed):
    local = [skewed.sample(b, [4, -1], derive_seed(9, i)) for i, b in enumerate(batches(30))]
    assert list(pool.stream(batches(30), [4, -1], seed=9)) == local
    assert list(pool.stream(iter(batches(30)), [4, -1], seed=9, start=12)) == local[12:]
    assert pool.sample([7, 3], [2, 2], seed=5) == skewed.sample([7, 3], [2, 2], seed=5)


def test_prefetch_reads_a_bounded_way_ahead(pool):
    supply = iter([[1]] * 1000)
    next(pool.stream(supply, [1]))
    assert 800 < len(list(supply)) < 999


def test_a_refilled_array_is_sampled_as_it_was(pool):
    def refill(buffer):
        for node in range(20):
            buffer[0] = node
            yield buffer

    assert [s.nodes[0] for s in pool.stream(refill(np.zeros(1, int)), [1])] == list(range(20))


def test_a_killed_actor_changes_no_sample(pool, skewed):
    stream = pool.stream(batches(80), [3, 3])
    first = next(stream)
    ray.kill(pool._actors[0], no_restart=False)
    assert [first, *stream] == list(workers.LocalSampler(skewed).stream(batches(80), [3, 3]))


def test_bad_seeds_give_the_local_error(pool):
    with pytest.raises(InputError, match=r"^node id 3000 is out of range"):
        pool.sample([3000], [1])


def test_a_lost_actor_is_an_error_that_names_its_shards(ray_cluster, skewed):
    with workers.SamplerPool(skewed.path, actors=2, placement="partitioned") as pool:
        ray.kill(pool._actors[1])
        with pytest.raises(InputError, match=r"shards \[2, 3\] is lost"):
            list(pool.stream([[2999]] * 500, [1]))
