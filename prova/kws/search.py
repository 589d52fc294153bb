"""`prova search`: a table of hits, and a page on which to listen to them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from prova.corpus.audio import Clip
from prova.grouping import grouped
from prova.io.atomic import write_lines
from prova.io.progress import say, track
from prova.io.sheets import write_sheet
from prova.io.steps import Step
from prova.kws.candidates import Spotter
from prova.kws.hits import Hit, find_hits
from prova.kws.index import IndexPart
from prova.kws.queries import Marks, Query, parse_queries
from prova.kws.store import IndexStore
from prova.report.media import playable
from prova.report.templates import render

if TYPE_CHECKING:
    from prova.recognition.model import Model

TABLE, PAGE = "hits.tsv", "hits.html"
COLUMNS = ("query", "recording", "start", "end", "score", "context")
MARGIN = 1.0  # seconds of a clip before and after its hit


def search(
    model: "Model",
    source: Path,
    out: Path,
    lines: Sequence[str],
    marks: Marks,
    least: float,
    clips: int,
    restricted: bool,
) -> None:
    """Search the speech in `source` for each of `lines`. The page has at most `clips` hits."""
    store = IndexStore(model, source, out / "index")
    spotter = Spotter(model, store.acoustic())
    queries = parse_queries(lines, spotter.profile, spotter.units, marks)
    Step(out, "search").check((TABLE, PAGE))
    parts = store.parts()
    step = Step(out, "search", parts, queries, least, clips, restricted)
    if step.skipped():
        return
    hits = find_hits(spotter, map(IndexPart.load, track(parts, len(parts), "searching")), queries, least)
    with step.outputs() as stage:
        rows = ((h.query, h.recording, f"{h.start:.2f}", f"{h.end:.2f}", f"{h.score:.3f}", h.context) for h in hits)
        write_sheet(stage / TABLE, COLUMNS, rows)
        allowed = [hit for hit in hits if restricted or not hit.candidate.stretch.restricted]
        write_lines(stage / PAGE, [_page(source.resolve().name, queries, allowed, clips)])
    if len(allowed) < len(hits):
        say(f"the page leaves out {len(hits) - len(allowed)} hits of tier D; with permission, pass --restricted")
    say(
        f"{out / TABLE}: {len(hits)} hits for {len({hit.query for hit in hits})} of {len(queries)} queries, of which "
        f"about {sum(hit.score for hit in hits):.0f} are right; listen to them in {out / PAGE}"
    )


def _page(title: str, queries: Sequence[Query], hits: Sequence[Hit], clips: int) -> str:
    """Every query's best hit gets its place before any query's second best."""
    by_query = grouped(hits, lambda hit: hit.query)
    ranked = sorted((pair for own in by_query.values() for pair in enumerate(own)), key=lambda p: (p[0], -p[1].score))
    chosen = [hit for _, hit in ranked[:clips]]
    played = [(hit, playable(_clip(hit))) for hit in track(chosen, len(chosen), "cutting clips")]
    shown = grouped(played, lambda pair: pair[0].query)
    sections = [{"query": q.typed, "hits": by_query[q.typed], "shown": shown[q.typed]} for q in queries]
    return render("kws/page.html", title=title, sections=sections, table=TABLE)


def _clip(hit: Hit) -> Clip:
    """The hit with a margin, but none outside its utterance, where the speech may be on other terms."""
    whole = hit.candidate.stretch.clip
    start = max(whole.start, hit.start - MARGIN)
    return replace(whole, start=start, duration=min(whole.end, hit.end + MARGIN) - start)
