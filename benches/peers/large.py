"""Polars, LightGBM and Vowpal Wabbit on rows.csv in the working folder. Prints the seconds after the imports.

python large.py JOB
"""

import sys
import time

import lightgbm
import polars as pl
import vowpalwabbit


def read() -> None:
    pl.read_csv("rows.csv")


def train() -> None:
    table = pl.read_csv("rows.csv")
    rows = lightgbm.Dataset(table.drop("y").to_numpy(), table["y"].to_numpy())
    lightgbm.train({"objective": "l2", "verbose": -1}, rows).save_model("lightgbm.txt")


def answers(table: pl.DataFrame) -> pl.Series:
    return pl.Series("y", lightgbm.Booster(model_file="lightgbm.txt").predict(table.drop("y").to_numpy()))


def predict() -> None:
    answers(pl.read_csv("rows.csv")).to_frame().write_csv("answers.csv")


def stream() -> None:
    vowpalwabbit.Workspace("--quiet --data rows.vw --predictions answers.csv").finish()


def convert() -> None:
    """Writes the rows as Parquet, and in Vowpal Wabbit's own format."""
    table = pl.read_csv("rows.csv")
    table.write_parquet("rows.parquet")
    pairs = [pl.lit(f"{name}:") + pl.col(name).cast(pl.String) for name in table.columns[:-1]]
    lines = table.select(pl.concat_str(pl.col("y"), pl.lit("|"), *pairs, separator=" "))
    lines.write_csv("rows.vw", include_header=False)


def main() -> None:
    if sys.argv[1] == "error":
        table = pl.read_csv("truth.csv")
        print(((answers(table) - table["y"]).to_numpy() ** 2).mean() ** 0.5)
        return
    start = time.perf_counter()
    {job.__name__: job for job in (read, train, predict, stream, convert)}[sys.argv[1]]()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
