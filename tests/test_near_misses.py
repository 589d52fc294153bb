"""Tags, phones, gates, the generator, the LLM's client and the losses."""

import json
import random
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from rapidfuzz.distance import Levenshtein
from support import DEMO, WHISPER, write

from prova.codeswitch.candidates import Candidate, Reference, from_nbest
from prova.codeswitch.confusions import Generator
from prova.codeswitch.gates import Gates
from prova.codeswitch.losses import Contrast, Mwer, expected_errors, info_nce, varied, weighted_mean
from prova.codeswitch.phones import Reader
from prova.codeswitch.prompts import suggestions
from prova.codeswitch.settings import NearMiss, NearMissSettings
from prova.corpus.data import Dataset
from prova.io.files import read_table
from prova.lm.identifier import Identifier
from prova.models import hardware
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.text.profile import load_profile, sounds_of
from prova.text.tags import Kind, points_of_interest, untagged
from prova.text.units import Units
from prova.training.examples import Example, Sample
from prova.training.objectives import batch_loss
from prova.training.settings import LossSettings, TrainSettings

INVENTORY = set("aeiouyøbdfghjklmnprstvwxzŋɲʃʒθ")


def reference(text):
    return Reference(untagged(text, "", str))


def sounds(code):
    return sounds_of(load_profile(code))


BUREAU = reference("handeha any amin'ny <tag bureau> aho rahampitso")


@pytest.fixture(scope="module")
def reader():
    words = [untagged("birao trano boro aho any handeha <tag bureau bureaux barreau>", "", str)] * 50
    return Reader(sounds("mg"), sounds("fr"), Identifier.from_tags(words))


def test_a_radius_of_one_takes_in_the_neighbours():
    assert points_of_interest(BUREAU.tokens, 1) == [2, 3, 4] and points_of_interest(BUREAU.tokens, 0) == [3]
    assert points_of_interest(reference("我明天有<tag meeting>要开").tokens, 1) == [3, 4, 5]


def test_the_gates_give_the_worked_examples_distances_and_verdicts(reader):
    table = {
        "birao": (-7.5, 3 / 6, 1 / 4),
        "bureaux": (-6.5, 1 / 7, 0),
        "trano": (-9.0, 5 / 6, 5 / 5),
        "boro": (-11.0, 4 / 6, 2 / 4),
    }
    candidates = [Candidate(range(3, 4), word, "llm") for word in table]

    def sift(spellings=(), **changes):
        gates = Gates(NearMissSettings(**changes), reader, spellings)
        kept, removed = gates.sift(
            BUREAU, candidates, ["x"], lambda texts: [-6, *(table[t.split()[3]][0] for t in texts[1:])]
        )
        return [one.replacement for one in kept], removed

    for candidate in candidates:
        assert Gates(NearMissSettings(), reader).distances(BUREAU, candidate) == pytest.approx(
            table[candidate.replacement][1:]
        )
    assert sift() == (["birao"], {"textual": 1, "phonetic": 1, "acoustic": 1})
    assert [sift(**{gate: False})[0] for gate in ("textual", "phonetic", "acoustic")] == [
        ["bureaux", "birao"],
        ["birao", "trano"],
        ["birao", "boro"],
    ]
    assert sift({("bureau", "birao")})[0] == []


def test_the_losses_give_the_worked_examples():
    losses, middle = torch.tensor([0.2, 1.0, 0.6, 0.2]), [False, True, True, False]
    weighted, contrast = weighted_mean(losses, middle, 2), info_nce(torch.tensor([-0.5, -0.7, -1.0]), 1)
    found = [
        weighted,
        weighted_mean(losses, middle, 1),
        contrast,
        weighted + 0.1 * contrast,
        info_nce(torch.zeros(6), 1),
    ]
    assert list(map(float, found)) == pytest.approx([0.6, 0.5, 0.8859, 0.6886, 1.7918], abs=1e-4)
    assert float(expected_errors(torch.tensor([-1.0, -2.0, -3.0]), [1, 0, 2])) == pytest.approx(-0.1547, abs=1e-4)


def test_whispers_loss_with_all_texts_in_one_tree_is_that_of_transformers_text_by_text(few, fp32):
    from transformers import WhisperForConditionalGeneration

    network = Network(ModelSettings(backbone=WHISPER, objective="attention", padded=False, language="id"), Units([]))
    theirs, prompt = WhisperForConditionalGeneration.from_pretrained(WHISPER), network.tokens.prompt("id")
    clips, negatives = Dataset.load(few / "train").clips[:2], ("any amin'ny birao aho", "any amin'ny bureau", "eny")
    example = Example("a", clips[0], ("any amin'ny bureau aho",), interest=((12, 18),), listed=negatives[:2])
    samples = [
        Sample(example, example.texts[0], 1.0, {Contrast: negatives, Mwer: example.listed}),
        Sample(Example("b", clips[1], ("eny",)), "eny", 1.0),
    ]
    settings = TrainSettings(label_smoothing=0, loss=LossSettings(interest_weight=2, contrast=0.1, mwer=3))
    with torch.no_grad(), hardware.autocast():
        encoded = network(network.inputs([(clip, 1.0) for clip in clips]))
        ours = batch_loss(network, encoded, samples, settings).losses

        def scores(row, text):
            tokens, audio = (
                network.tokens.encode(text),
                network.decoder.audio_norm(encoded.top[row, encoded.valid[row]]),
            )
            logits = theirs(
                encoder_outputs=(audio[None],), decoder_input_ids=torch.tensor([prompt + tokens[:-1]])
            ).logits
            return logits[0, len(prompt) - 1 :].log_softmax(-1)[range(len(tokens)), tokens]

        own, *rivals = (scores(0, text) for text in (example.texts[0], *negatives))
        inside = network.tokens.within(example.texts[0], example.interest)
        assert (
            network.tokens.decode(
                [t for t, flag in zip(network.tokens.encode(example.texts[0]), inside, strict=True) if flag]
            )
            == " bureau"
        )
        per_token = weighted_mean(-own, inside, 2) + 0.1 * info_nce(torch.stack([s.mean() for s in (own, *rivals)]), 1)
        first = len(own) * per_token + 3 * expected_errors(torch.stack([s.sum() for s in rivals[:2]]), [1, 1])
        assert ours.tolist() == pytest.approx([float(first), -float(scores(1, "eny").sum())], rel=2e-3)


def test_an_nbest_list_gives_one_change_at_a_point_of_interest_each():
    texts = [
        "handeha ny amin'ny birao aho rahampitso",
        "handeha any amin'ny le bureau rahampitso",
        "handeha any amin'ny bureau aho e",
    ]
    found = [BUREAU.describe(one) for one in from_nbest(BUREAU, texts, 1)]
    assert [found[0][key] for key in ("original", "replacement", "point")] == ["bureau", "birao", "embedded"]
    assert all(one["text"].startswith("handeha any ") and one["text"].endswith(" rahampitso") for one in found)
    chinese = reference("我明天有<tag meeting>要开")
    assert [chinese.spliced(one) for one in from_nbest(chinese, ["我明天有米听要开"], 0)] == ["我明天有 米听 要开"]


def test_negatives_are_spread_over_their_kinds():
    some = [*(NearMiss(f"a{n}", "common") for n in range(9)), NearMiss("b", "rare"), NearMiss("c", "rarer")]
    assert all({"b", "c"} < set(varied(some, 3, random.Random(seed))) for seed in range(10))


def test_the_generator_respells_by_the_errors_that_the_model_makes(reader):
    generator = Generator(reader, [(reference("ny <tag barreau> bibikely"), ["ny parreau pibikely"])])
    found = [one.replacement for one in generator.suggest(BUREAU, 6)]
    assert {"pureau", "barreau", "birao"} <= set(found) and "bureau" not in found and "trano" not in found


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("zh", {"米听": "m i t i ŋ", "中国": "d ʒ u ŋ g w o"}),
        ("vi", {"nghiêng": "ŋ i e ŋ", "thuốc": "t u o k", "giờ": "z e"}),
        ("en", {"meeting": "m i t i ŋ", "phone": "f o u n"}),
        ("mg", {"birao": "b i r o", "jiro": "d z i r u"}),
        ("fr", {"bureau": "b y r o", "déclaration": "d e k l a r a s j o n"}),
        ("qu", {"llakta": "ʒ a k t a", "wawki": "w a u k i"}),
        ("es", {"huerto": "w e r t o", "policía": "p o l i s i a"}),
    ],
)
def test_every_language_is_read_into_one_inventory(code, words):
    assert {word: " ".join(sounds(code).pronounce(word)) for word in words} == words
    draw = random.Random(0)
    strings = ("".join(draw.choices("abdefghijklmnoprstuvyz", k=8)) for _ in range(200))
    assert {phone for word in strings for phone in sounds(code).pronounce(word)} <= INVENTORY


@pytest.mark.parametrize(
    ("code", "voice", "worst", "text"),
    [
        (
            "es",
            "es-419",
            0.05,
            "mascarilla alcaldesa gobierno trabajo derecho queso guerra ciudad jueves hombre zapato",
        ),
        (
            "fr",
            "fr",
            0.15,
            "ordinateur facture voiture gouvernement chaussure maison question téléphone boulanger pays",
        ),
        ("en", "en-us", 0.35, "deadline project manager insulin computer weekend shopping station teacher hospital"),
    ],
)
def test_phones_are_near_espeaks(code, voice, worst, text):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    broad = dict(zip("ɛəɚɪᵻɔɑæʌɐʊœɡɣβðɾɹʁʝ\u0303", [*"ee", "er", *"iioaaaauøggbdrrrjn"], strict=True))
    ipa = subprocess.run(
        ["espeak-ng", "-q", "--ipa", "-v", voice, text], capture_output=True, encoding="utf-8", check=True
    )
    theirs = [phone for phone in ipa.stdout.translate(str.maketrans(broad)) if phone in INVENTORY]
    ours = [phone for word in text.split() for phone in sounds(code).pronounce(word)]
    assert Levenshtein.normalized_distance(ours, theirs) <= worst


@pytest.mark.parametrize(
    "reply",
    [
        "birao, Boro",
        '```json\n["birao", "boro", "bureau"]\n```',
        "Here are some words that sound like the one you gave:\n1. Birao\n2) **boro**",
        "<think>bara, bere</think>Sounds like bureau: birao; boro.",
    ],
)
def test_a_reply_is_read_in_any_usual_layout(reply):
    assert suggestions(reply, "bureau", load_profile("mg").normalise, 6) == ["birao", "boro"]


@pytest.fixture
def endpoint():
    """A server that follows a script of statuses, and then answers well."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.asked.append(
                (self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"])).decode())
            )
            step = server.script.pop(0) if server.script else 200
            if step == "slow":
                return time.sleep(0.5)
            good = json.dumps({"choices": [{"message": {"content": "birao, faktiora"}}]})
            self.send_response(200 if step == "broken" else step)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            return self.wfile.write((good if step == 200 else f"{{ bad key {self.headers['Authorization']}").encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.script, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_an_endpoint_is_retried_cached_and_never_sent_tier_d_or_quoted(prova, exp, endpoint, tmp_path, monkeypatch):
    audio = DEMO / "audio" / "synthetic-test-f2.opus"
    rows = [
        f"{audio}\t{n}\t{n + 1}\t{tier}\tny <tag {word}> lehibe"
        for n, (tier, word) in enumerate(zip("AAD", ("bureau", "facture", "secret"), strict=True))
    ]
    prova(
        "prep",
        "table",
        write(tmp_path / "t.tsv", "path\tstart\tend\ttier\ttext", *rows),
        tmp_path / "data",
        "--language",
        "mg",
    )
    monkeypatch.setenv("PROVA_LLM_KEY", "sesame")
    monkeypatch.setenv("PROVA_CACHE", str(tmp_path / "cache"))
    llm = f"near_miss.llm={{endpoint: '{endpoint.url}', timeout: 0.3, retries: 3}}"
    command = [
        "near-miss",
        exp / "seed",
        tmp_path / "data",
        f"--set={llm}",
        "--set=near_miss={sources: [llm], embedded: fr, acoustic: false}",
    ]
    for status in (401, 307):
        endpoint.script = [status] * 2
        message = prova.refuses(*command, tmp_path / "refused")
        assert f"status {status}" in message and "sesame" not in message and not endpoint.script
    endpoint.script = [503, "slow", "broken"]
    run = prova(*command, tmp_path / "first")
    assert "tier D" in run.err and "offered: llm 2;" in run.out
    assert "offered: llm 4;" in prova(*command, tmp_path / "second").out
    count = len(endpoint.asked)
    assert "ny birao lehibe" in (tmp_path / "second" / "near_misses.tsv").read_text()
    prova(*command, tmp_path / "third")
    assert len(endpoint.asked) == count and all(
        key == "Bearer sesame" and "secret" not in body for key, body in endpoint.asked
    )
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"sesame" in file.read_bytes()]
    prova(*command, tmp_path / "fourth", "--restricted")
    assert "secret" in endpoint.asked[-1][1]
    assert "sesame" not in prova.refuses(
        *command[:3],
        tmp_path / "x",
        "--config",
        write(tmp_path / "c.yaml", "near_miss: {llm: {endpoint: 'https://a:sesame@localhost/v1'}}"),
    )


def test_terms_and_scripts_tag_words_and_prep_keeps_tags(prova, varieties, tmp_path):
    terms = write(tmp_path / "terms", "\ufeffBureau", "", "facture", "courrier", "chaussure", "fauteuil", "ny bu")
    assert "F1 1.000" in prova("tag", varieties / "train", tmp_path / "terms-out", "--terms", terms).out
    assert read_table(tmp_path / "terms-out" / "text.tagged") == read_table(varieties / "train" / "text.tagged")
    assert (
        "<" not in (varieties / "train" / "text").read_text()
        and "%PIER 0.00" in prova("score", varieties / "train", varieties / "train").out
    )
    table = write(tmp_path / "zh.tsv", "path\ttext", f"{DEMO}/audio/synthetic-dev-f2.opus\t我明天有Meeting要开。")
    prova("prep", "table", table, tmp_path / "zh", "--language", "zh")
    prova("tag", tmp_path / "zh", tmp_path / "script", "--script", "Latin")
    assert list(read_table(tmp_path / "script" / "text.tagged").values()) == ["我明天有 <tag meeting> 要开"]
    assert "no Unicode script" in prova.refuses("tag", tmp_path / "zh", tmp_path / "x", "--script", "Elvish")
    assert "one way" in prova.refuses("tag", tmp_path / "zh", tmp_path / "x")
    assert "prova tag" in prova.refuses("near-miss", WHISPER, tmp_path / "zh", tmp_path / "x")


def test_the_identifier_finds_killkans_spanish_without_tags(prova, real_data, tmp_path):
    prova(
        "prep",
        "killkan",
        real_data / "killkan",
        tmp_path,
        "--splits",
        write(tmp_path / "s.tsv", "chapter\tsplit", "1\ttrain", "2\ttrain", "4\ttrain", "5\tdev"),
    )
    kinds = dict(pair for u in Dataset.load(tmp_path / "dev") for pair in u.marked)
    assert [kinds[word] for word in ("mashika", "huertos", "juezmi")] == list(Kind)
    spanish = real_data / "text" / "spa" / "ntrex.txt.xz"
    run = prova("tag", tmp_path / "dev", tmp_path / "out", "--matrix", tmp_path / "train", "--embedded", spanish)
    assert float(run.out.split("F1 ")[1][:5]) > 0.8


def test_contrastive_training_widens_a_ctc_models_margin_over_its_near_misses(prova, latent_model, varieties, tmp_path):
    mine = [
        "near-miss",
        latent_model,
        varieties / "train",
        "--set=near_miss={embedded: fr, textual: false, margin: 30, keep: 3}",
    ]
    prova(*mine, tmp_path / "mined")
    for job in (1, 2):
        prova(*mine, tmp_path / "shards", "--lattices", tmp_path / "mined" / "lattices", "--shard", f"{job}/2")
    assert "0 parts written" in prova(*mine, tmp_path / "shards", "--lattices", tmp_path / "mined" / "lattices").err
    assert len({(tmp_path / name / "cuts.jsonl.gz").read_bytes() for name in ("mined", "shards")}) == 1
    mined, margins = [u for u in Dataset.load(tmp_path / "mined") if u.custom["mined"]["near_misses"]], []
    for weight in (0, 1):
        settings = f"--set=train={{steps: 25, speeds: [1.0], channel_mask: 0.2, loss: {{contrast: {weight}}}}}"
        prova(
            "train",
            tmp_path / "mined",
            tmp_path / f"m{weight}",
            "--init",
            latent_model,
            "--dev",
            varieties / "dev",
            settings,
        )
        model = Model.open(tmp_path / f"m{weight}")
        assert model.config.search == Model.open(latent_model).config.search
        rows = [
            model.recogniser.score(
                model.recogniser.encode([u.clip])[0], [u.text, *(x["text"] for x in u.custom["mined"]["near_misses"])]
            )
            for u in mined
        ]
        margins.append(sum(row[0] - max(row[1:]) for row in rows) / len(rows))
    assert len(mined) > 10 and margins[1] > margins[0] + 0.3
    assert "prova near-miss" in prova.refuses(
        "train", varieties / "train", tmp_path / "x", "--dev", varieties / "dev", settings
    )
