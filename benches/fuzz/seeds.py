"""Fills corpus/ with a start for each fuzz target.  Usage: seeds.py [PATH-TO-SEQCOG]"""

import gzip
import json
import random
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
FILES = HERE / "../../crates/table/tests/files"


def seed(target, name):
    path = HERE / "corpus" / target / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


TEXTS = [
    'Report,,\n\na,b,c\nkg,-,m\n1.5,"x\n""y",2024-01-31T10:15:00.5+01:00\n# note\n(2),NA,"Wed, 31 Jan 2024 3:04 PM"\nTotal,,\n',
    "sep=;\r\na;b;c\r\n1.234,5 €;13/01/24;Q1 2024\r\n0,5;01.02.2024;2024年1月31日\r\n",
    "# a b\n 1  2\n 3  4\n",
    "level\n1\n\n3\n",
    "@relation r\n@attribute 'x' real\n@attribute d date\n@attribute y {a,b}\n@outputs x\n@data\n1,?,'a'\n{0 5, 2 b}\n",
    (
        "@attribute d date \"EEE d MMM yy''DDD h:mm:ss.SSS a XXX\"\n@attribute y\n{a,\nb}\n@data\n"
        '"Sat 1 Feb 20\'032 3:04:05.678 PM +01:00"\ta {2} % why\n'
    ),
    "+1 1:0.5 3:2\n-1 qid:1 2:7 # why\n",
    '{"a":1,"p":{"x":[NaN,null,true]},"y":"\\u00e9"}\n[1,2]\n',
]
for index, text in enumerate(TEXTS):
    seed("text", f"plain{index}").write_bytes(text.encode() + b"\x0f")
seed("text", "utf-16").write_bytes(TEXTS[0].encode("utf-16") + b"\x0f")
seed("text", "gzip").write_bytes(gzip.compress(TEXTS[1].encode()) + b"\x0f")

for path in FILES.glob("everyday/*"):
    if path.suffix in (".arff", ".libsvm", ".gz"):
        seed("text", path.name).write_bytes(path.read_bytes() + b"\x0f")

for path in FILES.rglob("*.parquet"):
    shutil.copy(path, seed("parquet", path.name))
for path in FILES.glob("*.xlsx"):
    with zipfile.ZipFile(shutil.copy(path, seed("workbook", path.name))) as book:
        names = [name for name in book.namelist() if "theme" not in name and "docProps" not in name]
        parts = b"\0".join(name.encode() + b"\0" + book.read(name) for name in names)
    for sheet in range(4):
        seed("workbook", f"{path.stem}-{sheet}").write_bytes(parts + bytes([0, sheet]))

random.seed(0)
header = (
    f"{'0':184}{1280:<8}{'EDF+D':44}{6:<8}{1:<8}{4:<4}{'C3':16}{'C4':16}{'Status':16}{'EDF Annotations':16}"
)
for value, width in [("", 80), ("mV", 8), (-9, 8), (9, 8), (-99, 8), (99, 8), ("", 80), (16, 8), ("", 32)]:
    header += f"{value:<{width}}" * 4
records = b""
for second in [0, 1, 2, 7, 8, 9]:
    samples = [random.randint(-99, 99) for _ in range(32)] + [0] * 15 + [50]
    notes = f"+{second}\x14\x14\0+{second}.25\x151\x14T1\x14".encode()
    records += struct.pack("<48h", *samples) + notes.ljust(32, b"\0")
seed("recording", "six-seconds").write_bytes(header.encode() + records)

RULES = [
    "IF t is 2001-09-09 or 2024-01-12 THEN +1 y",
    "IF t is at most 2024-03-01 AND weekday(t) is Saturday or Sunday THEN +0.5 y START -1 y",
    "FIXED IF n is at least 1.5 (±0.5) or blank AND c is a or b THEN 1 (vote 0.7) or 2 WITH weight 0.5",
    "IF AT LEAST 2 OF 2 * n is high, NOT c is a, t >= 2024-03-01 (±30 days) THEN f IF f THEN 1 OTHERWISE 2",
    'IF n is about 2 (+-1) AND "c" is not a (else 0.2) THEN y is 1.5 # note',
]
for number, text in enumerate(RULES):
    seed("rules", str(number)).write_text(text, encoding="utf-8")

if len(sys.argv) < 2:
    sys.exit()


def seqcog(*words, rows=""):
    return subprocess.run(
        [sys.argv[1], *map(str, words)], input=rows, text=True, capture_output=True, check=False
    ).stdout


xs = [random.random() for _ in range(24)]
for task, target in [("classify", lambda x: "ab"[x > 0.5]), ("regress", lambda x: x * x)]:
    rows = "x,kind,y\n" + "".join(f"{x},{random.choice('ab')},{target(x)}\n" for x in xs)
    for name in [learner["name"] for learner in json.loads(seqcog("learners", "--json"))]:
        small = ["--learner", name] + (["--set", "nodes=4"] if name == "os-elm" else [])
        model, checkpoint = (seed("model", f"{name}-{task}.{kind}") for kind in ["model", "checkpoint"])
        seqcog("train", "-", "-o", model, *small, rows=rows)
        seqcog("stream", "-", "--checkpoint", checkpoint, *small, rows=rows)
