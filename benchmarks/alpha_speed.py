"""Speed and memory of the alpha engine, as ratios to peers in the same run.

Usage: python benchmarks/alpha_speed.py [SECTION ...], on an idle Linux machine.
"""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"

import multiprocessing
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import count

import gudhi
import numpy as np
import shull

from sktda_rank import AlphaPersistence, Box, PointPattern, RankCSRTest, simulate
from sktda_rank.persistence.alpha.open_space import open_triangulation
from sktda_rank.persistence.alpha.placing import placed

RNG = np.random.default_rng(0)


def ours(patterns, n_jobs=None):
    return AlphaPersistence(n_jobs=n_jobs).transform(patterns)


def baseline(patterns):
    diagrams = []
    for points in patterns:
        tree = gudhi.DelaunayCechComplex(points=points, precision="fast").create_simplex_tree()
        tree.compute_persistence(homology_coeff_field=2)
        diagrams.append([tree.persistence_intervals_in_dimension(k) for k in range(len(points[0]))])
    return diagrams


def one_test(patterns):
    return RankCSRTest(window=Box([0, 0], [1, 1]), random_state=0).fit(patterns).test(patterns)


def seconds(*jobs, rounds=5):
    """The best time of each job, taking turns so that a slow spell hits all alike."""
    best = np.full(len(jobs), np.inf)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def triangulations(patterns):
    axes = tuple(range(patterns[0].shape[1]))
    return [open_triangulation(placed(points, axes)[0], axes) for points in patterns]


def speed():
    work = {
        "1,000 patterns of 100 points, 2D": list(RNG.random((1000, 100, 2))),
        "1e5 points, 2D": [RNG.random((100_000, 2))],
        "3,500 points, 3D": [RNG.random((3500, 3))],
        "5e4 points, 3D": [RNG.random((50_000, 3))],
        "square lattice, 100^2": [simulate.lattice("square", 100).points.copy()],
        "hexagonal lattice, 9,800 points": [simulate.lattice("hexagonal", 70).points.copy()],
        "cubic lattice, 12^3": [simulate.lattice("cubic", 12).points.copy()],
        "fcc lattice, 4,000 points": [simulate.lattice("fcc", 10).points.copy()],
    }
    for name, patterns in work.items():
        own, peer, cells, peer_cells = seconds(
            lambda p=patterns: ours(p),
            lambda p=patterns: baseline(p),
            lambda p=patterns: triangulations(p),
            lambda p=patterns: [shull.Delaunay(points) for points in p],
        )
        print(
            f"{name}: {peer / own:.1f} x gudhi ({own * 1e3:.1f} ms); triangulation "
            f"{cells / own:.0%} of our time, and {peer_cells / cells:.1f} x shull"
        )


def periodic():
    box = Box([0, 0, 0], [1, 1, 1], periodic=True)
    plain = list(RNG.random((10, 10_000, 3)))
    wrapped = [PointPattern(points, box) for points in plain]
    torus, flat = seconds(lambda: ours(wrapped), lambda: ours(plain))
    print(f"periodic, 1e4 points, 3D: {torus / flat:.2f} x our non-periodic time")


def threads():
    for shape in [(10_000, 100, 2), (40, 3500, 3)]:
        patterns = list(RNG.random(shape))
        one, two = seconds(lambda p=patterns: ours(p, 1), lambda p=patterns: ours(p, 2))
        print(f"two threads, patterns of shape {shape}: {one / two:.2f} x one")


def spatstat():
    if not shutil.which("Rscript"):
        print("spatstat: skipped, as Rscript is not installed")
        return
    script = """
        suppressMessages(library(spatstat)); set.seed(0); X <- runifpoint(100)
        cat(min(replicate(3, system.time(
            dclf.test(X, Lest, nsim=999, fix.n=TRUE, verbose=FALSE))[["elapsed"]])))
    """
    peer = float(subprocess.check_output(["Rscript", "-e", script], text=True))
    patterns, seeds = [simulate.binomial(100, random_state=0)], count()
    (own,) = seconds(lambda: RankCSRTest(random_state=next(seeds)).fit(patterns).test(patterns))
    print(f"one test, 100 points: {peer / own:.1f} x dclf.test ({own * 1e3:.0f} ms)")


def in_fresh_process(function, n, d):
    output = subprocess.check_output(
        [sys.executable, __file__, "--child", function, str(n), str(d)]
    )
    return [float(word) for word in output.split()]


def resident_bytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(field))


def child(function, n, d):
    """Print the growth of peak memory during one call, the peak itself, and the time."""
    compute, points = globals()[function], RNG.random((int(n), int(d)))
    compute([points[:50]])
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    compute([points])
    elapsed, peak = time.perf_counter() - start, resident_bytes("VmHWM")
    print(peak - before, peak, elapsed)


def memory():
    for d in (2, 3):
        own, peer = (in_fresh_process(name, 100_000, d)[0] for name in ("ours", "baseline"))
        print(f"peak memory, 1e5 points, {d}D: {own / peer:.2f} of gudhi's ({own / 1e6:.0f} MB)")


def million():
    for d in (2, 3):
        small, large = (
            np.min([in_fresh_process("ours", n, d) for _ in range(3)], axis=0)
            for n in (100_000, 1_000_000)
        )
        print(
            f"1e6 points, {d}D: {large[2]:.1f} s, process peak {large[1] / 1e9:.2f} GB, time per "
            f"point {large[2] / small[2] / 10:.2f} x that at 1e5"
        )


def large_test():
    _, peak, elapsed = in_fresh_process("one_test", 10_000, 2)
    print(f"one test, 10,000 points: {elapsed:.1f} s, process peak {peak / 1e9:.2f} GB")


def refusals():
    """In a process capped at 4 GB and two minutes."""
    steps = np.linspace(-1, 1, 50_000)
    lines = np.r_[np.c_[steps, 0 * steps, 0 * steps], np.c_[0 * steps, steps, 0 * steps + 1]]
    ours([RNG.random((50, 3))])

    def attempt():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        for name, points in {"skew lines": lines, "too many": np.zeros((10**7 + 1, 3))}.items():
            start = time.perf_counter()
            try:
                ours([points])
            except ValueError as error:
                print(f"{name}: refused in {time.perf_counter() - start:.1f} s. {error}")

    process = multiprocessing.get_context("fork").Process(target=attempt)
    process.start()
    process.join()


def first_call():
    script = (
        "import time, numpy, sktda_rank\n"
        "for d in (2, 3):\n"
        "    start = time.perf_counter()\n"
        "    sktda_rank.AlphaPersistence().transform([numpy.random.rand(50, d)])\n"
        "    print(f'{d}D {time.perf_counter() - start:.1f} s', end='; ')"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        for state in ("compiling", "from the cache"):
            output = subprocess.check_output([sys.executable, "-c", script], env=environment)
            print(f"first call, {state}: {output.decode()}")


SECTIONS = [speed, periodic, threads, spatstat, memory, million, large_test, refusals, first_call]

if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*sys.argv[2:])
    else:
        for section in SECTIONS:
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
