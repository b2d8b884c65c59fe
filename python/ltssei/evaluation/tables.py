"""A comparison as rows of text, for the terminal and the report alike."""

from .metrics import METRICS


def comparison_table(rows: list[dict]) -> list[list[str]]:
    keys = [
        key
        for key in ("pair", "method", "varied", "share")
        if key == "method" or len({row[key] for row in rows}) > 1
    ]

    def cell(row: dict, metric: str) -> str:
        spread = row[f"{metric}_std"]
        return f"{row[metric]:.4f}" + ("" if spread is None else f" ± {spread:.4f}")

    return [
        [*keys, *METRICS],
        *([*(str(row[key]) for key in keys), *(cell(row, m) for m in METRICS)] for row in rows),
    ]


def protocol_notes(rows: list[dict]) -> list[str]:
    notes = []
    for protocol in dict.fromkeys(row["protocol"] for row in rows):
        methods = dict.fromkeys(row["method"] for row in rows if row["protocol"] == protocol)
        notes.append(f"Protocol of {', '.join(methods)}: {protocol}.")
    shared = dict.fromkeys(row["pair"] for row in rows if row["scored_windows_adapted_to"])
    notes.append(
        f"The scored windows were also adapted to in: {', '.join(shared)}."
        if shared
        else "The scored windows were not adapted to."
    )
    return [*notes, f"Mean ± standard deviation over {rows[0]['seeds']} seed(s)."]
