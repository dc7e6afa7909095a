"""Writes the binary fixtures beside this file, with openpyxl and pyarrow."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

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

squares = pa.table({name: [n * n for n in range(600)] for name in ["snappy", "gzip", "zstd", "lz4"]})
pq.write_table(
    squares,
    HERE / "codecs.parquet",
    compression={name: name for name in squares.column_names},
    use_dictionary=False,
    row_group_size=350,
    data_page_version="2.0",
    store_schema=False,
)
pq.write_table(
    pa.table({"text": ["a" * (300 << 20)]}),
    HERE / "huge-page.parquet",
    compression="zstd",
    write_statistics=False,
)
