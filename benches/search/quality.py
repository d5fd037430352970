"""How often skill search puts the right skill in its first five.

    python benches/search/quality.py CORPUS [--half tuning] [--misses]

CORPUS is a folder of public skills, at any depth; it defaults to $AGENTBAKE_CORPUS.

requests.tsv is model-labelled: a model drew 100 of the corpus's skills at random, read the start
of each description, and wrote one request for each in a user's words. Only that skill counts as
right, even where another would serve. Change the ranking against the `tuning` half alone, so that
the `held-out` half stays a fair estimate.
"""

import argparse
import csv
import os
import re
import runpy
from pathlib import Path

import yaml

HERE = Path(__file__).parent
SEARCH = HERE.parents[1] / "backends" / "loader" / "_runtime" / "search.py"


def descriptions(corpus: Path) -> dict[str, str]:
    """The skills that a model may search for. Of several with one name, the first is kept."""
    found: dict[str, str] = {}
    for path in sorted(corpus.rglob("SKILL.md")):
        if path.relative_to(corpus).parts[0] in ("conformance", "spec"):
            continue
        try:
            fields = yaml.safe_load(re.split(r"(?m)^---\s*$", path.read_text("utf-8-sig"))[1])
            description = str(fields["description"])
        except (yaml.YAMLError, LookupError, TypeError):
            continue
        if not fields.get("disable-model-invocation"):
            found.setdefault(str(fields.get("name") or path.parent.name), description)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("AGENTBAKE_CORPUS"))
    parser.add_argument("--half", choices=["tuning", "held-out"], help="report this half alone")
    parser.add_argument("--misses", action="store_true", help="print the requests that missed")
    options = parser.parse_args()
    if options.corpus is None:
        parser.error("give CORPUS, or set AGENTBAKE_CORPUS")

    skills = descriptions(options.corpus)
    index = runpy.run_path(str(SEARCH))["Index"](sorted(skills.items()))
    with (HERE / "requests.tsv").open(encoding="utf-8") as file:
        rows = [
            row
            for row in csv.DictReader(file, delimiter="\t")
            if options.half in (None, row["half"])
        ]
    ranks: dict[str, list[float]] = {}
    for row in rows:
        if row["skill"] not in skills:
            parser.error(f"{options.corpus} has no skill named {row['skill']}")
        found = index.search(row["request"])
        rank = found.index(row["skill"]) + 1 if row["skill"] in found else float("inf")
        ranks.setdefault(row["half"], []).append(rank)
        if options.misses and rank > 5:
            print(f"{row['skill']} ranks {rank} for {row['request']!r}, after {found[:5]}")
    if not options.half:
        ranks["all"] = [rank for half in ranks.values() for rank in half]

    print(f"| Requests, over {len(skills)} skills | Count | First | In the first five |")
    print("|---|---|---|---|")
    for half, values in ranks.items():
        first, five = (sum(rank <= top for rank in values) / len(values) for top in (1, 5))
        print(f"| {half} | {len(values)} | {first:.0%} | {five:.0%} |")


if __name__ == "__main__":
    main()
