"""The HTML report, in a real browser, and the recipe that `prova new` makes."""

import json
import shutil
import subprocess

import pytest
from selenium.webdriver.common.by import By
from support import write, write_audio

from prova.corpus.data import Dataset, write_data
from prova.text.draft import draft_profile
from prova.text.profile import Profile, load_profile

HOSTILE = "<script>document.title='x'</script> <img/src=x/onerror=alert(1)> =1+1 $(touch/x) {{7*7}}"


def test_the_report_stands_alone_plays_its_audio_and_shows_markup_as_text(prova, exp, demo, browser, tmp_path):
    test = Dataset.load(demo / "test")
    hostile, secret, *rest = test.utterances
    cuts = [
        hostile.annotated(HOSTILE, dialect="<b>north</b>"),
        secret.annotated("a secret of the elders in many more words", dialect="south", provenance={"tier": "D"}),
        *(utterance.cut for utterance in rest),
    ]
    write_data(tmp_path / "data" / "test", cuts, test.profile)
    shutil.copytree(exp / "route", tmp_path / "exp" / "route")
    for system, model in (("seed", "other"), ("final", "seed")):
        prova("decode", exp / model, tmp_path / "data" / "test", tmp_path / "exp" / system / "decode" / "test")
    assert "no field 'age'" in prova.refuses("report", tmp_path, tmp_path / "r.html", "--by", "age")
    measured = [{"size": size, "wer": rate} for size, rate in ((20, 40), (10, 50), (5, 60))]
    expected = [{"size": size, "wer": rate} for size, rate in ((20, 40), (40, 20), (80, 10))]
    curve = {
        "format": 1,
        "held_out_minutes": 5,
        "transcripts": {"points": measured, "expected": expected},
        "text": None,
    }
    write(tmp_path / "exp" / "curve" / "curve.json", json.dumps(curve))
    printed = prova("report", tmp_path, tmp_path / "alone" / "r.html").out

    browser.get((tmp_path / "alone" / "r.html").as_uri())
    shown = browser.find_element(By.TAG_NAME, "body").text
    decoded = tmp_path / "exp" / "final" / "decode" / "test"
    wer = float(prova("score", tmp_path / "data" / "test", decoded, "--raw").out.split()[1])  # HOSTILE is as written
    assert f"final {wer:.1f} [" in shown and "route_to_human" in shown and "<b>north</b> 1 " in shown
    opening = browser.find_element(By.CLASS_NAME, "opening")
    assert opening.location["y"] < 200 and printed.splitlines()[0] in opening.text
    assert f"makes {wer:.0f} errors" in opening.text and f"from {wer:.0f} to about {wer / 2:.0f} in 100" in opening.text
    assert browser.find_elements(By.CLASS_NAME, "confusions")
    assert all(word in shown for word in HOSTILE.split()) and not browser.find_elements(By.TAG_NAME, "script")
    assert "elders" not in browser.page_source and secret.id not in browser.page_source
    assert all(image.get_property("naturalWidth") > 100 for image in browser.find_elements(By.TAG_NAME, "img"))
    article = browser.find_element(By.XPATH, f"//article[.//b='{hostile.id}']")
    article.click()
    played = browser.execute_async_script(
        "const [a, done] = arguments; a.ontimeupdate = () => done(a.duration); a.play().catch(e => done(String(e)))",
        article.find_element(By.TAG_NAME, "audio"),
    )
    assert played == pytest.approx(hostile.clip.duration, abs=0.2)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def drafted(tmp_path, *lines):
    return load_profile(str(write(tmp_path / "language.yaml", *draft_profile(Profile(code="no"), lines))))


def test_a_drafted_profile_tells_a_glottal_stop_from_quotation_marks(tmp_path):
    glottal = drafted(tmp_path, *["Ha’ ’utz ri ja’, k’o ya’ ta’ po’ [laughs]"] * 3)
    assert (glottal.code, glottal.normalise("Ri ja’ [Laughs] k’o.")) == ("no", "ri ja' k'o")
    assert drafted(tmp_path, *["He said 'yes' and 'no'."] * 3).normalise("'yes' don't") == "yes don't"


def test_a_new_recipe_takes_names_and_paths_as_text(prova, few, tmp_path):
    corpus, rows = tmp_path / "my $(touch a) corpus", []
    for number, utterance in enumerate(Dataset.load(few / "train").utterances):
        write_audio(corpus / f"{number}.wav", utterance.clip.load())
        rows += [f"{number}.wav,{utterance.text} $(touch b),s{number}"] * (number > 1)
    write(corpus / "list.csv", "file,text,speaker", *rows)
    prova("new", tmp_path / "my language", "--language", "xx", "--corpus", corpus, "--source", "$(touch c)'; touch d")
    run = subprocess.run(
        [tmp_path / "my language" / "run.sh", "--stop-stage", "0"], capture_output=True, text=True, cwd=tmp_path
    )
    assert run.returncode == 0, run.stderr
    pool = Dataset.load(tmp_path / "my language" / "data" / "pool")
    assert (len(pool.utterances), pool.profile.code, pool.utterances[0].provenance["source"]) == (
        2,
        "xx",
        "$(touch c)'; touch d",
    )
    assert not [path for name in "abcd" for path in tmp_path.rglob(name)]
    assert "already holds" in prova.refuses("new", tmp_path / "my language", "--language", "xx", "--corpus", corpus)


def test_a_new_recipe_makes_no_dev_set_but_keeps_one_that_it_has(prova, demo, tmp_path):
    rows = [
        f"{write_audio(tmp_path / 'in' / f'{n}.wav', u.clip.load()).name},{u.text},s{n}"
        for n, u in enumerate(Dataset.load(demo / "train").utterances[:12])
    ]
    write(tmp_path / "in" / "list.csv", "file,text,speaker", *rows[2:])
    prova("new", home := tmp_path / "recipe", "--language", "mg", "--corpus", tmp_path / "in")

    def prepared():
        subprocess.run([home / "run.sh", "--stop-stage", "0"], check=True)
        return {file.parent.name: file.read_bytes() for file in home.glob("data/*/text")}

    assert "dev" not in prepared()
    prova("split", home / "data" / "all", home / "data", "--redraw")
    dev = (home / "data" / "dev" / "text").read_bytes()
    assert prepared()["dev"] == dev != b""
