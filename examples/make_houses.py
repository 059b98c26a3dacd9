"""Writes houses.csv: synthetic sales, made up by this script. No house in it is real."""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 600
# Each district's share of the sales, and what it adds to a price.
DISTRICTS = {
    "centre": (0.2, 0),
    "east": (0.25, -62e3),
    "north": (0.35, -38e3),
    "river": (0.2, 21e3),
}

random = np.random.default_rng(7)
shares, premiums = np.array(list(DISTRICTS.values())).T
district = random.choice(len(DISTRICTS), ROWS, p=shares)
area = np.round(random.lognormal(np.log(92), 0.3, ROWS), 1)
rooms = np.clip(np.round(area / 30 + random.normal(0, 0.7, ROWS)), 1, 8).astype(int)
age = random.integers(0, 60, ROWS)
garden = random.random(ROWS) < 0.4
price = 90e3 + 2400 * area + 6000 * rooms - 900 * age + premiums[district] + 18e3 * garden
pl.DataFrame(
    {
        "area": area,
        "rooms": rooms,
        "age": age,
        "district": np.array(list(DISTRICTS))[district],
        "garden": np.where(garden, "yes", "no"),
        "price": np.round(price + random.normal(0, 24e3, ROWS), -2).astype(int),
    }
).write_csv(Path(__file__).with_name("houses.csv"))
