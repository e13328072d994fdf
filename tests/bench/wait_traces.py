"""Seeded streams of one-board jobs. Times are in seconds of a site where a load takes five."""

import random
from collections.abc import Callable
from typing import NamedTuple

IPS = [f"IP{number}" for number in range(24)]
BOARDS = 8
LOAD_S = 5
JOB_S = 120
BUSY_BOARDS = 2
ZIPF = [(rank + 1) ** -1.1 for rank in range(len(IPS))]


class Job(NamedTuple):
    arrival: float
    ip: str
    length: float


def poisson(chance: random.Random, count: int, choose: Callable[[int], str]) -> list[Job]:
    jobs, now = [], 0.0
    for number in range(count):
        now += chance.expovariate(BUSY_BOARDS / JOB_S)
        jobs.append(Job(now, choose(number), chance.expovariate(1 / JOB_S)))
    return jobs


def zipf(chance: random.Random, count: int) -> list[Job]:
    return poisson(chance, count, lambda _: chance.choices(IPS, ZIPF)[0])


def drifting(chance: random.Random, count: int) -> list[Job]:
    """Zipf, but after every ten jobs two IPs swap their ranks."""
    ranked = list(IPS)

    def choose(number: int) -> str:
        if number % 10 == 0:
            one, other = chance.sample(range(len(ranked)), 2)
            ranked[one], ranked[other] = ranked[other], ranked[one]
        return chance.choices(ranked, ZIPF)[0]

    return poisson(chance, count, choose)


def bursts(chance: random.Random, count: int) -> list[Job]:
    """Pipelines of three jobs with one IP, which start some ten seconds apart."""
    jobs: list[Job] = []
    start = 0.0
    while len(jobs) < count:
        start = now = start + chance.expovariate(BUSY_BOARDS / JOB_S / 3)
        ip = chance.choices(IPS, ZIPF)[0]
        for _ in range(3):
            jobs.append(Job(now, ip, chance.expovariate(1 / JOB_S)))
            now += chance.expovariate(1 / 10)
    return sorted(jobs)[:count]


def uniform(chance: random.Random, count: int) -> list[Job]:
    return poisson(chance, count, lambda _: chance.choice(IPS))


TRACES = {"Zipf": zipf, "Drifting": drifting, "CI bursts": bursts, "Uniform": uniform}
