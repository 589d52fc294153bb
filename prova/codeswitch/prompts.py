"""What an LLM is asked about a point of interest, and what can be used of its reply."""

import re
from collections.abc import Callable, Sequence

from prova.codeswitch.candidates import Candidate, Reference
from prova.codeswitch.llm import Chat

CONTEXT = 40  # characters on each side
SHOWN = 3  # of the model's own errors that are shown
INSTRUCTION = "List {count} wrong transcriptions that sound like the bracketed word, with commas between."
EXAMPLE = ("any amin'ny [bureau] aho\nHeard: biro\nSounds like bureau:", "birao, boro, bourreau, be rao, barreau")
_SEPARATOR = re.compile(r"[,;\n\u3001\uff0c]")
_NUMBERING = re.compile(r"^\W*\d+[.):]")


def chat_about(reference: Reference, span: range, known: Sequence[Candidate], count: int) -> Chat:
    before, word, after = reference.around(span)
    listed = list(dict.fromkeys(one.replacement for one in known if one.span == span and one.replacement))[:SHOWN]
    question = f"{before[-CONTEXT:]}[{word}]{after[:CONTEXT]}\nHeard: {', '.join(listed)}\nSounds like {word}:"
    turns = (("system", INSTRUCTION.format(count=count)), ("user", EXAMPLE[0]), ("assistant", EXAMPLE[1]))
    return [{"role": role, "content": content} for role, content in (*turns, ("user", question))]


def suggestions(reply: str, word: str, normalise: Callable[[str], str], count: int) -> list[str]:
    """The items of a list in any usual layout, JSON included. Whatever is much longer than the word is chatter."""
    pieces = _SEPARATOR.split(re.sub(r"<think>.*?(</think>|$)|```\w*", "", reply, flags=re.DOTALL))
    items = (normalise(_NUMBERING.sub("", piece).rpartition(":")[2]) for piece in pieces)
    usable = (item for item in items if item and item != word and len(item) <= len(word) + 6 and item.count(" ") < 3)
    return list(dict.fromkeys(usable))[:count]
