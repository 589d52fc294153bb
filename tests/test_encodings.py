import gzip
import tracemalloc

import pytest

from prova.errors import InputError
from prova.io.files import BLOCK, encoding_of, read_lines, read_text
from prova.lm.texts import files_of

WESTERN = ["café niño", "à la", "l’eau", "Größe über", "não há", "déjà été", "à ô", "“quoted” – x…", "École", "créée"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac_roman"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_what_excel_and_praat_save_is_read_however_short(tmp_path, encoding, ending):
    for text in WESTERN:
        for lines in ([text], ["file;text", f"a.wav;{text}"], [text] * 50):
            (tmp_path / "t").write_bytes(ending.join(lines).encode(encoding))
            assert list(read_lines(tmp_path / "t")) == lines


def test_praats_big_endian_utf_16_is_read(tmp_path):
    (tmp_path / "t").write_bytes("\ufeffŋa 𐐷\n".encode("utf-16-be"))
    assert (read_text(tmp_path / "t"), encoding_of(tmp_path / "t")) == ("ŋa 𐐷\n", "UTF-16")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("привет мир", "cp1251"),
        ("łódź żółć", "cp1250"),
        ("مرحبا بالعالم", "cp1256"),
        ("καλημέρα", "cp1253"),
        ("こんにちは世界", "cp932"),
        ("niño", "mac_roman"),  # in Windows-1252, a dash
        ("aô", "mac_roman"),
        ("lalàna", "utf-32"),
        ("lalana", "utf-16-le"),
    ],
)
def test_other_and_doubtful_encodings_are_refused_and_not_misread(tmp_path, text, encoding):
    (tmp_path / "t").write_bytes(f"u1 {text}\n".encode(encoding))
    with pytest.raises(InputError, match=r"not UTF-8.*save it again"):
        list(read_lines(tmp_path / "t"))


def test_byte_order_marks_of_joined_files_and_terminal_colours_are_not_text(tmp_path):
    (tmp_path / "t").write_bytes("\ufeffu1 a\n\ufeffu2 \x1b[1;32mb\x1b[0m\n".encode())
    assert read_text(tmp_path / "t") == "u1 a\nu2 b\n"


def test_utf_8_with_one_bad_byte_is_refused_at_its_line(tmp_path):
    (tmp_path / "t").write_bytes("ŋɔ\nkɛ\n".encode() + b"caf\xe9\n")
    with pytest.raises(InputError, match="line 3"):
        list(read_lines(tmp_path / "t"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_large_compressed_file_streams_and_its_first_accent_may_come_late(tmp_path, encoding):
    lines = ["a" * 99] * 50_000 + ["été " * 20] * 5000
    (tmp_path / "t.gz").write_bytes(gzip.compress("\r\n".join(lines).encode(encoding), 1))
    assert encoding_of(tmp_path / "t.gz") == {"utf-8": "UTF-8", "cp1252": "Windows-1252"}[encoding]
    tracemalloc.start()
    assert all(read == line for read, line in zip(read_lines(tmp_path / "t.gz"), lines, strict=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * BLOCK


def test_text_files_are_found_in_subfolders_and_any_case_and_once(tmp_path):
    for name in ("a.txt", "B.TXT", "bible/c.Txt.GZ", "._a.txt", ".git/d.txt", "notes.pdf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "bible" / "loop").symlink_to(tmp_path)
    assert [file.name for file in files_of(tmp_path)] == ["B.TXT", "a.txt", "c.Txt.GZ"]
