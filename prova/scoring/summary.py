"""What `prova score` prints, for one system or several."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

from prova.errors import InputError
from prova.scoring.score import Score


def summarise(
    systems: Sequence[tuple[str, Score]], resample: Literal["utterance", "speaker"] | None, per_speaker: bool
) -> tuple[list[str], dict[str, Any]]:
    """The lines, and the same as a record. Later systems are compared with the first."""
    (baseline, first), several = systems[0], len(systems) > 1
    if per_speaker and not first.speakers:
        raise InputError("--per-speaker needs speakers; pass --utt2spk, or a data directory as REF")
    by = resample or ("utterance" if several else None)
    lines, records = [], []
    for name, score in systems:
        lines += [f"{name}:"] * several + score.lines() + (score.speaker_lines() if per_speaker else [])
        record = score.record()
        if by:
            from prova.scoring.statistics import compare, interval, pier_interval

            record["interval"] = low, high = interval(score, by)
            lines.append(f"95% interval by {by} [ {low:.2f}, {high:.2f} ]")
            if score.interest:
                record["pier_interval"] = low, high = pier_interval(score, by)
                lines.append(f"95% interval of PIER by {by} [ {low:.2f}, {high:.2f} ]")
            if score is not first:
                test = compare(first, score, by, len(systems) - 1)
                record["comparison"] = asdict(test)
                gap = "{:+.2f} [ {:+.2f}, {:+.2f} ]".format(test.difference, *test.interval)
                p = f"bootstrap {test.bootstrap_p:.4f}, MAPSSWE {test.mapsswe_p:.4f}, Wilcoxon {test.wilcoxon_p:.4f}"
                lines.append(
                    f"Against {baseline}: {gap}; p by {p}" + f" (Bonferroni x{len(systems) - 1})" * (len(systems) > 2)
                )
                if score.interest:
                    record["pier_difference_interval"] = low, high = pier_interval(score, by, first)
                    lines.append(f"95% interval of PIER minus {baseline}'s [ {low:+.2f}, {high:+.2f} ]")
        records.append({"name": name, **record} if several else record)
    return lines, {"systems": records} if several else records[0]
