"""Near duplicates: speed beside Splink on DuckDB, and growth. `duplicates.py [ROWS ...]`."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import header, outvote_command, row

import outvote
from outvote.checks.duplicates.grouping import first_rows
from outvote.checks.duplicates.near import find_twins
from outvote.checks.duplicates.records import Fields
from outvote.checks.duplicates.sketches import Sketches
from outvote.table.spelling import Spelling
from outvote.table.table import Table

AGAIN = 0.1  # of the records are entered twice, with a slip in two of their fields


def people(count):
    """Six columns of text, and each row's person."""
    rng, originals = np.random.default_rng(0), int(count * (1 - AGAIN))
    syllables = np.array([first + second for first in "bcdfghklmnprstvw" for second in "aeiou"])

    def words(distinct):
        known = pl.Series([*map("".join, rng.choice(syllables, (distinct, 4)))])
        return known[(distinct * rng.random(originals) ** 2).astype(int)]

    table = pl.DataFrame(
        {
            "given": words(3000),
            "family": words(50_000),
            "street": pl.Series(rng.integers(1, 300, originals)).cast(pl.String)
            + " "
            + words(20_000),
            "town": words(1000),
            "employer": words(20_000) + " " + words(50),
            "job": words(400),
        }
    )
    firsts = rng.choice(originals, count - originals, replace=False)
    slips = np.argsort(rng.random((len(firsts), table.width)), axis=1) < 2
    again = table[firsts].select(
        pl.when(pl.Series(slip))
        .then(pl.col(name).str.replace("(.)(.)(.)$", "$2$1$3"))
        .otherwise(name)
        for name, slip in zip(table.columns, slips.T, strict=True)
    )
    return pl.concat([table, again]), np.r_[np.arange(originals), firsts]


def pair_f1(truth, found):
    def pairs(*keys):
        sizes = np.unique(np.array(keys), axis=1, return_counts=True)[1]
        return (sizes * (sizes - 1) // 2).sum()

    return float(200 * pairs(truth, found) / (pairs(truth) + pairs(found)))


def by_outvote(table):
    groups, found = -1 - np.arange(len(table)), outvote.scan(table).duplicates
    groups[found["row"]] = found["group"]
    return groups


def by_the_check_alone(table):
    """The columns' roles and the search, without the scan's checks of cells and rows."""
    some = np.arange(0, len(table), 1 + len(table) // 2000)
    columns = Table(table[some]).infer_schema(*[np.arange(len(some))] * 2, {}, Spelling()).columns
    fields, rows = Fields(table, columns, len(table)), np.arange(len(table))
    pairs = find_twins(fields, Sketches.of(fields, fields.sample), rows, fields.sample.__getitem__)
    return first_rows(pairs.ones, pairs.others, rows)


def by_splink(table):
    """Configured by hand, as its tutorial does it."""
    import splink
    from splink import block_on
    from splink.comparison_library import JaroWinklerAtThresholds

    pairs = [("given", "family"), ("street", "town"), ("employer", "job")]
    rules = [block_on(*each) for each in pairs]
    settings = splink.SettingsCreator(
        link_type="dedupe_only",
        comparisons=[*map(JaroWinklerAtThresholds, table.columns)],
        blocking_rules_to_generate_predictions=rules,
    )
    records = splink.DuckDBAPI().register(table.with_row_index("unique_id").to_arrow())
    linker = splink.Linker(records, settings, log_level=None)
    linker.training.estimate_probability_two_random_records_match(rules, recall=0.8)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6)
    for rule in rules[:2]:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    found = linker.inference.predict(threshold_match_probability=0.5)
    groups = linker.clustering.cluster_pairwise_predictions_at_threshold(found, 0.5)
    return groups.as_pandas_dataframe().sort_values("unique_id")["cluster_id"].to_numpy()


def race(count):
    table, truth = people(count)
    header(f"{count:,} records", "Seconds", "Pair F1")
    searches = {"A whole scan": by_outvote, "Its search": by_the_check_alone, "Splink": by_splink}
    for name, search in searches.items():
        search(people(2000)[0])
        start = time.perf_counter()
        groups = search(table)
        row(name, time.perf_counter() - start, pair_f1(truth, groups))


def grow(counts):
    header("Records", "`outvote scan -o`, s", "Peak, MB", "Pair F1")
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            (table, truth), output = people(count), Path(folder, "out.parquet")
            table.write_parquet(source := Path(folder, "in.parquet"))
            cost = outvote_command("scan", source, "-o", output)
            groups = pl.col("duplicate_group").fill_null(-1 - pl.int_range(count))
            found = pl.scan_parquet(output).select(groups).collect().to_series()
            row(f"{count:,}", *cost, pair_f1(truth, found.to_numpy()))


if __name__ == "__main__":
    if not sys.argv[1:]:
        race(50_000)
    grow([*map(int, sys.argv[1:])] or [100_000, 1_000_000])
