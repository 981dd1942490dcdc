"""Run the benchmarks, and write each one's table between its markers in docs/."""

import argparse
import re
from pathlib import Path

from tests.benchmarks import english, gpu, peers, quality, race, scale, shows, speed, voices
from tests.benchmarks.bench import Bench

ROOT = Path(__file__).parents[2]
ON_A_CPU = [
    race.race,
    quality.shakespeare,
    quality.cells,
    quality.memory,
    voices.finetuning,
    voices.attribution,
    english.english_books,
    english.english_counted,
    english.english_voices,
    english.english_grammar,
    english.english_checks,
    shows.shows,
    shows.crew,
    shows.small_text,
    speed.throughput,
    speed.latency,
    speed.english_latency,
    peers.english_peers,
    speed.options,
    speed.finetuning_rate,
    quality.names,
    quality.ngram,
    quality.treebank,
    quality.pairs,
    scale.scale,
    scale.kills,
]
SECTIONS = {section.__name__: section for section in [*ON_A_CPU, gpu.gpu]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=ROOT / ".bench")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    bench = Bench(arguments.data, arguments.work, arguments.docs)
    for section in [SECTIONS[name] for name in arguments.sections] or ON_A_CPU:
        name, result = section.__name__, section(bench)
        print(f"{name}\n{result}\n", flush=True)
        page = bench.docs / ("english.md" if name.startswith("english") else "performance.md")
        parts = re.split(
            f"(?<=<!-- {name} -->).*(?=<!-- /{name} -->)", page.read_text("utf-8"), flags=re.S
        )
        page.write_text(f"\n{result}\n".join(parts), "utf-8")


main()
