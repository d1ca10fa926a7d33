"""The price of an Asian call option, from random paths of a stock. The picture shows where the paths go."""

import math
from dataclasses import dataclass

import numpy as np
import show
from show import Array

import lockstep as lk


@dataclass
class Option:
    spot: float = 100.0
    strike: float = 100.0
    rate: float = 0.05
    volatility: float = 0.2
    years: float = 1.0

    @lk.kernel
    def price(self, paths: int, dates: int, visits: Array) -> tuple[float, float]:
        """The discounted mean payoff and its standard error. The sums are exact, so all devices agree."""
        dt = self.years / dates
        drift, spread = (self.rate - self.volatility**2 / 2) * dt, self.volatility * math.sqrt(dt)
        total, squares = 0.0, 0.0
        for path in lk.prange(paths):
            random, stock, mean = lk.Random(1, path), np.float32(self.spot), np.float32(0)
            for date in range(dates):
                stock *= lk.exp(drift + spread * random.normal())
                mean += stock / dates
                row = np.int32(len(visits) * (1.9 - stock / self.spot) / 1.5)
                if path < 20_000 and 0 <= row < len(visits):
                    visits[row, date] += 1
            payoff = max(float(mean) - self.strike, 0.0)
            total += payoff
            squares += payoff**2
        discount, average = math.exp(-self.rate * self.years), total / paths
        return discount * average, discount * math.sqrt((squares / paths - average**2) / paths)


def simulate(device: lk.Device, steps: int, paths: int) -> show.Frames:
    visits = show.zeros(device, 200, steps, dtype=np.int32)
    price, error = Option().price.to(device)(paths, steps, visits)
    print(f"the price is {price:.4f}, with a standard error of {error:.4f}")
    shade = np.log1p(visits.numpy()) / np.log1p(visits.numpy().max())
    yield shade[..., np.newaxis] ** (2.5, 1.0, 1.6), (visits, price, error)


if __name__ == "__main__":
    show.main(simulate, steps=252, size=200_000)
