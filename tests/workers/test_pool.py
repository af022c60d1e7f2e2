import multiprocessing
import pickle
import shutil
import signal
import socket
from itertools import count, islice

import numpy as np
import psutil
import pytest
import ray
import reference

import graphstore
import workers
from graphstore import InputError, derive_seed
from workers.pool.channel import Channel
from workers.pool.links import Links
from workers.pool.row_cache import RowCache

EVERYTHING = {"include": ["types", "weights", "degrees"], "features": ["vector", "label"]}


@pytest.fixture(scope="module", params=["threads", "replicated", "partitioned"])
def sampler(request, varied):
    if request.param == "threads":
        yield workers.LocalSampler(varied, threads=3)
        return
    request.getfixturevalue("ray_cluster")
    with workers.SamplerPool(varied.path, 3, request.param, cache="5kB") as pool:
        yield pool


@pytest.fixture
def partitioned(ray_cluster, varied):
    with workers.SamplerPool(varied.path, actors=2, placement="partitioned") as pool:
        yield pool


def batches(count):
    rng = np.random.default_rng(0)
    return [rng.choice(5000, rng.integers(300), replace=False) for _ in range(count)] + [[]]


def local(graph, count, fanouts, seed=0, **options):
    numbered = enumerate(batches(count))
    return [graph.sample(b, fanouts, derive_seed(seed, i), **options) for i, b in numbered]


def process_of(pool, index):
    return psutil.Process(
        ray.get(pool._actors[index].__ray_call__.remote(lambda _: psutil.Process().pid))
    )


@pytest.mark.parametrize(
    ("fanouts", "options"),
    [
        ([4, -1], {}),
        ([], EVERYTHING),
        ([3, 2], {"replace": True, "include": ["weights"]}),
        ([3, {"a": 2, "d": 1}], {"weighted": True} | EVERYTHING),
        ([3], {"edge_types": ["b", "c"], "include": ["types"]}),
    ],
)
def test_every_sampler_gives_the_graphs_own_samples(sampler, varied, fanouts, options):
    expected = local(varied, 40, fanouts, 9, **options)
    assert list(sampler.stream(batches(40), fanouts, seed=9, **options)) == expected
    assert list(sampler.stream(iter(batches(40)), fanouts, 9, start=12, **options)) == expected[12:]
    for seeds in [7, 4999], [3], []:
        ours = sampler.sample(seeds, fanouts, seed=-5, **options)
        assert ours == varied.sample(seeds, fanouts, seed=-5, **options)
        assert ours.nodes.flags.writeable


def test_requests_may_differ_in_everything(sampler, varied):
    ways = [([2], {}), ([2], {}), ([1, 3], {"weighted": True})] * 9
    requests = [workers.Request([i, i + 1], f, i, options) for i, (f, options) in enumerate(ways)]
    assert list(sampler.map(requests)) == [varied.sample(*r[:3], **r.options) for r in requests]


@pytest.mark.parametrize(("size", "most"), [(1, 1200), (5000, 60)])
def test_prefetch_is_bounded_by_the_size_of_the_samples(sampler, size, most):
    asked = count()
    stream = sampler.stream((np.arange(size) for _ in asked), [-1, -1, -1])
    taken = sum(1 for _ in islice(stream, 4 * most))
    assert 1 < next(asked) - taken < most


def test_a_refilled_array_is_sampled_as_it_was(sampler):
    def refill(buffer):
        for node in range(200):
            buffer[0] = node
            yield buffer

    assert [s.nodes[0] for s in sampler.stream(refill(np.zeros(1, int)), [1])] == list(range(200))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.array([5000]), "node id 5000 is out"),
        ([2, 2], "seed 2 is repeated"),
        ([0.5], "node ids"),
    ],
)
def test_a_bad_batch_fails_in_its_turn_with_the_local_error(sampler, bad, message):
    stream = sampler.stream([[1]] * 50 + [bad] + [[1]] * 50, [1])
    assert len(list(islice(stream, 50))) == 50
    with pytest.raises(InputError, match=f"^{message}"):
        next(stream)
    assert sampler.sample([1], [0]).nodes.tolist() == [1]


def test_a_copy_and_a_forked_child_share_nothing_with_the_original(sampler, varied):
    expected = local(varied, 30, [3, 3])

    def check(own):
        for _ in range(10):
            assert list(own.stream(batches(30), [3, 3])) == expected

    check(sampler)
    child = multiprocessing.get_context("fork").Process(target=check, args=[sampler])
    child.start()
    check(sampler)
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    check(pickle.loads(ray.cloudpickle.dumps(sampler)))


@pytest.mark.parametrize("placement", ["replicated", "partitioned"])
def test_killed_actors_change_no_sample(ray_cluster, varied, placement):
    with workers.SamplerPool(varied.path, 2, placement) as pool:
        stream, found = pool.stream(batches(1200), [3, 3], **EVERYTHING), []
        for index in 0, 1:
            found += islice(stream, 300)
            process_of(pool, index).kill()
        assert [*found, *stream] == local(varied, 1200, [3, 3], **EVERYTHING)


def test_a_lost_or_silent_actor_is_an_error_that_names_its_shards(ray_cluster, varied):
    with workers.SamplerPool(varied.path, actors=2, placement="partitioned") as pool:
        first = process_of(pool, 0)
        pool._client.links._timeout = 1
        first.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(InputError, match=r"shards \[0, 1\] gave no answer in 1 s"):
                pool.sample([0], [1])
        finally:
            first.send_signal(signal.SIGCONT)
        pool._client.links._timeout = 60
        assert pool.sample([1], [2], 1) == varied.sample([1], [2], 1)
        ray.kill(pool._actors[1])
        with pytest.raises(InputError, match=r"shards \[2, 3\] is lost"):
            list(pool.stream(([4999] for _ in range(10**6)), [1]))
    with pytest.raises(InputError, match="closed"):
        pool.sample([1], [1])


def test_an_actor_maps_only_its_shards_and_names_them_when_they_are_gone(ray_cluster, tmp_path):
    edges = np.random.default_rng(0).integers(50_000, size=(2, 400_000))
    graph = graphstore.build([edges], tmp_path / "g", num_nodes=50_000)
    chunks = {str(file) for file in (tmp_path / "g/indices/c").iterdir()}
    with workers.SamplerPool(graph.path, actors=2, placement="partitioned") as pool:
        assert pool.sample(np.arange(500), [5, 5]) == graph.sample(np.arange(500), [5, 5])
        low, high = ({m.path for m in process_of(pool, i).memory_maps()} & chunks for i in (0, 1))
        assert low | high == chunks and len(low & high) <= 1 < len(low)
        shutil.rmtree(tmp_path / "g/indices/c")
        process_of(pool, 1).kill()
        with pytest.raises(InputError, match=r"shards \[2, 3\] failed: .*indices/c/\d+: No such"):
            list(pool.stream(([49_999] for _ in range(10**6)), [1]))


def test_an_actor_answers_only_those_who_have_its_key(partitioned):
    address = ray.get(partitioned._actors[0].address.remote())
    assert address.host == "127.0.0.1"

    def ask(key):
        channel = Channel(socket.create_connection(address[:2], 10))
        channel.connection.sendall(key)
        channel.send(["rows", None, None], [np.array([0])])
        return channel.receive()[1][0].tolist()

    assert ask(address.key) == partitioned.graph.degrees([0]).tolist()
    with pytest.raises(ConnectionError):
        ask(bytes(32))


def test_batches_share_their_calls_and_a_row_is_fetched_once(partitioned, monkeypatch):
    ask, calls, fetched = Links.ask, [], []

    def counting(links, questions):
        calls.append(1)
        for (operation, *_), arrays in questions.values():
            fetched.extend(arrays[0].tolist() if operation == "rows" else [])
        return ask(links, questions)

    monkeypatch.setattr(Links, "ask", counting)
    assert len(list(partitioned.stream([[1, 2]] * 1000, [2, 2]))) == 1000
    assert len(calls) < 100
    samples = [partitioned.sample(b, [3, 3], features=["vector"]) for b in batches(20)]
    assert sorted(fetched) == np.unique(np.concatenate([s.nodes for s in samples])).tolist()


def test_hot_rows_outlast_a_flood_of_cold_ones():
    table, rng = np.arange(400_000.0).reshape(-1, 4), np.random.default_rng(0)
    cache, hot, fetched = RowCache(table.shape, table.dtype, 41 * 1000), np.arange(100), []
    for _ in range(100):
        nodes = rng.permutation([*hot, *rng.choice(np.arange(100, 100_000), 300, replace=False)])
        rows = cache.take(nodes, lambda missing: fetched.extend(missing) or table[missing])
        assert np.array_equal(rows, table[nodes])
    assert np.isin(fetched, hot).sum() < 400


def test_auto_partitions_what_one_of_several_nodes_cannot_hold(varied, tmp_path):
    from workers.pool.pool import choose_placement

    assert choose_placement(varied, [1]) == "replicated"
    assert choose_placement(varied, [10**9, 10**9]) == "replicated"
    assert choose_placement(varied, [10**9, varied.nbytes]) == "partitioned"
    wide = reference.build(tmp_path, {(0, 1, 0): 1.0}, 2, features={"x": np.ones((2, 10**5))})
    assert choose_placement(wide, [10**6, 10**6]) == "partitioned"


def test_a_pool_that_outlives_its_cluster_starts_no_other(partitioned, monkeypatch):
    process_of(partitioned, 0).kill()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="has no Ray"):
        patch.setattr(ray, "is_initialized", lambda: False)
        for _ in range(1000):
            partitioned.sample([0], [1])
