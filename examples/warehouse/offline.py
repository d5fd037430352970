"""What both agents do without a model: the same calls for any question, then a report of them.

Only the choice of calls is fixed. The skills, the servers and their results are real.
"""

from typing import Any

CALLS: list[tuple[str, dict[str, Any]]] = [
    ("load_skill", {"name": "reorder"}),
    ("load_skill_resource", {"name": "stock-check", "path": "references/schema.md"}),
    ("inventory_query", {"sql": "SELECT sku, on_hand FROM stock WHERE on_hand < reorder_at"}),
    ("orders_pending", {}),
    ("shipping_quote", {"kilograms": 13}),
]


def report(results: list[str]) -> str:
    return "\n\n".join(
        f"## {name}\n{result.strip()}" for (name, _), result in zip(CALLS, results, strict=True)
    )
