"""Writes the binary fixtures beside this file, with openpyxl, pandas and pyarrow.

Those in everyday/ are made-up tables, kept as the programs that users have wrote them.
"""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl.worksheet.table import Table

HERE = Path(__file__).parent

book = openpyxl.Workbook()
book.active.title = "Read me"
book.active.append(["Notes on the export"])
sheet = book.create_sheet("Data")
for row in [
    ["Pump log"],
    [],
    [None, "when", "shift", "flow", "typed", "open", "run", "state"],
    [None, datetime(2024, 1, 31, 23, 59, 59), time(6, 30), 1.234, "2,5", True, timedelta(hours=26), "ok"],
    [],
    [None, date(2024, 2, 1), time(14, 0), "#N/A", 1.234, False, timedelta(seconds=90)],
    [None, date(2024, 2, 2), time(22, 0), 1e-30, "1.234", True, None, "stuck"],
    [None, "Total", None, 1.234],
]:
    sheet.append(row)
other = book.create_sheet("Series")
for row in [["level"], [1], [], [3]]:
    other.append(row)
book.save(HERE / "pumps.xlsx")

book = openpyxl.Workbook()
sheet = book.active
sheet.title = "Merged"
for row in [
    ["Yields"],
    ["site", "dose", "before", "after"],
    [None, "mg"],
    ["north", 1, 5],
    [None, 2, 6, 7],
    ["Autumn"],
    ["south", 3, 8, 9],
    [],
    [None, 4, 1, 2],
]:
    sheet.append(row)
for cells in ["A1:D1", "A2:A3", "C2:C3", "D2:D3", "A4:A5", "C4:D4", "A6:D6", "A7:A8"]:
    sheet.merge_cells(cells)
sheet = book.create_sheet("Percent")
sheet.append(["most", "few", "quoted", "escaped"])
for row, formats in [(0.07, ["0%", "0%"]), (0.125, ["0.0%;[Red]-0.0%", "General"]), (1, ["General"] * 2)]:
    sheet.append([row] * 4)
    for cell, code in zip(sheet[sheet.max_row], [*formats, '0"%"', "0\\%"], strict=True):
        cell.number_format = code
for name, totals in [("Totals", 1), ("Plain", 0)]:
    sheet = book.create_sheet(name)
    for row in [["x", "y"], [1, 2], [3, 4], [4, 6]]:
        sheet.append(row)
    sheet.add_table(Table(displayName=name, ref="A1:B4", totalsRowCount=totals))
book.save(HERE / "ranges.xlsx")

types = pa.table(
    {
        "single": pa.array([0.1, None, -2.5], pa.float32()),
        "half": pa.array(np.array([0.5, -1024, 2**-24], np.float16)),
        "unsigned": pa.array([4_000_000_000, 0, None], pa.uint32()),
        "price": pa.array([Decimal("-0.05"), Decimal("1234.50"), None], pa.decimal128(20, 2)),
        "day": [date(2024, 1, 31), date(1969, 12, 31), None],
        "when": pa.array(
            [datetime(2024, 1, 31, 10, 15, 0, 500_000), None, datetime(1970, 1, 1)], pa.timestamp("ns")
        ),
        "shift": [time(6, 30), None, time(0, 0, 1)],
        "position": [{"x": 1, "y": None}, None, {"x": 3, "y": 4}],
        "tags": [["a"], [], None],
        "open": [True, None, False],
        "state": pa.array(["ok", None, "né"]).dictionary_encode(),
        "__index_level_0__": [7, 8, 9],
    }
)
pq.write_table(types, HERE / "types.parquet", store_schema=False)

CODECS = ["snappy", "gzip", "zstd", "lz4", "brotli"]
squares = pa.table({name: [n * n if n % 300 < 200 else None for n in range(600)] for name in CODECS})
pq.write_table(
    squares,
    HERE / "codecs.parquet",
    compression={name: name for name in squares.column_names},
    use_dictionary=False,
    row_group_size=350,
    data_page_size=1,
    write_batch_size=100,
    write_statistics=False,
    data_page_version="2.0",
    store_schema=False,
)
pq.write_table(
    pa.table({"text": ["a" * (300 << 20)]}),
    HERE / "huge-page.parquet",
    compression="zstd",
    write_statistics=False,
)

moments = pd.to_datetime(["2025-02-12 10:30", "1969-07-21 02:56"])
frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "2M", "W", "W-WED", "B", "D", "h", "15min"]
pd.DataFrame({name: moments.to_period(name) for name in frequencies}).to_parquet(HERE / "periods.parquet")

instants = [datetime(2025, 1, 1), datetime(2025, 7, 1)]
zones = {"named": "America/New_York", "fixed": "+05:30", "unknown": "Mars/Olympus", "naive": None}
arrow = {name: pa.array(instants, pa.timestamp("ms", zone)) for name, zone in zones.items()}
arrow |= {unit: pa.array([1500, -1], pa.duration(unit)) for unit in ["s", "ms", "us"]}
arrow["lap"] = pa.array([{"time": 1500}, None], pa.struct({"time": pa.duration("ms")}))
arrow |= {"region": ["NA", None], "figure": ["NA", "1.5"]}
pq.write_table(pa.table(arrow), HERE / "arrow.parquet")

frame = pd.DataFrame({"day": pd.to_datetime(["1970-01-02"]), "shop": ["a"], "x": [1], "y": [2]})
frame.set_index(["day", "shop"]).to_parquet(HERE / "named-index.parquet")
pd.DataFrame({"y": [7, 8]}, pd.RangeIndex(1930, 1940, 5, name="year")).to_parquet(HERE / "range.parquet")

for name, table in {
    "_metadata": {"other": [0]},
    "region=NA/part.10.parquet": {"y": ["b"], "x": [2.5]},
    "region=NA/part.2.parquet": {"x": [1], "y": [None]},
    "region=South%20Asia/part.0.parquet": {"x": [3], "y": ["c"]},
    "region=__HIVE_DEFAULT_PARTITION__/part.0.parquet": {"x": [4], "y": ["d"]},
}.items():
    (HERE / "parts" / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), HERE / "parts" / name)
