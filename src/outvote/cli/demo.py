"""A generated table of a web shop's orders, with a few faults planted in it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from outvote.core.atomic import replacing

_MARKER = ".outvote-demo"
# Each department's share of the orders, typical price and typical weight in kilograms.
_DEPARTMENTS = {
    "books": (0.32, 14, 0.4),
    "clothing": (0.28, 35, 0.5),
    "garden": (0.16, 48, 4.0),
    "audio": (0.14, 160, 1.2),
    "furniture": (0.10, 420, 28.0),
}


def orders(count: int, month: str, seed: int) -> pl.DataFrame:
    """Ordinary orders, and twelve faulty ones of six kinds."""
    rng = np.random.default_rng(seed)
    shares, prices, weights = np.array(list(_DEPARTMENTS.values())).T
    kind = rng.choice(len(shares), count, p=shares)
    department = np.array(list(_DEPARTMENTS))[kind]
    quantity = 1 + rng.poisson(0.8, count)
    price = (prices[kind] * rng.lognormal(0, 0.35, count)).round(2)
    weight = (weights[kind] * quantity * rng.lognormal(0, 0.2, count)).round(2)
    carrier = np.where(department == "furniture", "freight", rng.choice(["post", "courier"], count))
    payment = rng.choice(["card", "wallet", "invoice"], count, p=[0.65, 0.25, 0.1]).astype(object)
    day, hour = rng.integers(0, 28, count), rng.triangular(7, 19, 23, count)
    total, age = (quantity * price).round(2), rng.normal(41, 12, count).clip(18, 88).round()

    plain = np.flatnonzero(department == "books")
    slipped, heavy, night, old, unknown = rng.choice(plain, (5, 2), replace=False)
    total[slipped] = (10 * total[slipped]).round(2)
    weight[heavy] *= 100
    hour[night], age[old], payment[unknown] = 3.3, 199, "voucher"
    carrier[rng.choice(np.flatnonzero(department == "furniture"), 2, replace=False)] = "post"
    age[rng.random(count) < 0.06] = np.nan
    prefix = month[2:].replace("-", "")
    placed = np.datetime64(month, "m") + (1440 * day + 60 * hour).astype(int)
    return pl.DataFrame(
        {
            "order": [f"{prefix}-{number:05}" for number in range(1, count + 1)],
            "placed": np.char.replace(placed.astype(str), "T", " "),
            "department": department,
            "quantity": quantity,
            "price": price,
            "total": total,
            "weight_kg": weight.round(2),
            "carrier": carrier,
            "payment": payment.tolist(),
            "gift": rng.random(count) < 0.12,
            "customer_age": pl.Series(age).fill_nan(None).cast(pl.Int64),
        }
    )


def run_demo(folder: Path, run: Callable[..., object]) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise ValueError(
            f"{folder} holds other files, which the demo could overwrite; name another"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    march, april, model = (
        str(folder / name) for name in ("march.csv", "april.csv", "orders.outvote")
    )
    for path, table in ((march, orders(5000, "2026-03", 0)), (april, orders(1000, "2026-04", 1))):
        with replacing(path) as file:
            table.write_csv(file)
    outputs = ["-o", str(folder / "scored.csv"), "--report", str(folder / "report.html")]
    for words in (
        ["scan", march, *outputs, "--save", model],
        ["score", model, april, "--top", "5"],
    ):
        print(f"\n$ outvote {' '.join(words)}", flush=True)
        run(*words)
