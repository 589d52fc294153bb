"""How words become the tokens of a language model."""

import io
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Unit = Literal["word", "subword", "char"]
WORD_END = "\u2581"  # follows each word's letters in a character model
END = "</s>"


class Tokeniser:
    def __init__(self, unit: Unit, subwords: bytes | None = None):
        self.unit, self.subwords = unit, subwords
        if subwords:
            from sentencepiece import SentencePieceProcessor

            self._pieces = SentencePieceProcessor(model_proto=subwords)
        self.word = lru_cache(maxsize=200_000)(self._word)

    def _word(self, word: str) -> tuple[str, ...]:
        if self.unit == "subword":
            return tuple(self._pieces.encode(word, out_type=str))
        return (*word, WORD_END) if self.unit == "char" else (word,)

    def sentence(self, text: str) -> list[str]:
        if self.unit == "word":
            return text.split()
        return [token for word in text.split() for token in self.word(word)]


def learn_subwords(sentences: Iterable[str], size: int) -> bytes:
    """A SentencePiece BPE model of at most `size` pieces, or one piece a letter if that is more."""
    from sentencepiece import SentencePieceTrainer

    lines, model = list(sentences), io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(set().union(*lines)) + 4),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        split_by_unicode_script=False,
        max_sentence_length=1 << 20,
        minloglevel=2,
    )
    return model.getvalue()
