import signal
import subprocess
import sys
import time

import pytest


def test_each_job_gets_its_number_its_log_and_its_arguments_as_text(prova, tmp_path):
    prova(
        "launch",
        "--mem",
        "4G",
        "--gpu",
        1,
        "JOB=1:3",
        tmp_path / "log" / "x.JOB.log",
        "echo",
        "$(id) JOB's",
        "--help",
        "|",
        "tr",
        "a-z",
        "A-Z",
    )
    first, *_, said, accounting, ended = (tmp_path / "log" / "x.2.log").read_text().splitlines()
    assert first.startswith("# echo") and said == "$(ID) 2'S --HELP"
    assert accounting.startswith("# Accounting: time=") and ended.startswith("# Ended (code 0) at ")


def test_failures_are_counted_and_the_other_jobs_finish(prova, tmp_path):
    message = prova.refuses("launch", "JOB=1:4", tmp_path / "JOB.log", "bash", "-c", "echo why JOB; test JOB != 2")
    assert message.endswith(f"1 / 4 failed, log is in {tmp_path}/2.log: why 2")
    assert "(code 0)" in (tmp_path / "4.log").read_text()


def test_jobs_take_turns_and_get_their_own_gpus(prova, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    script = f"mkdir {tmp_path}/gpu$CUDA_VISIBLE_DEVICES && sleep 0.1 && rmdir -v {tmp_path}/gpu$CUDA_VISIBLE_DEVICES"
    prova("launch", "--gpu", 1, "JOB=1:5", tmp_path / "JOB.log", "bash", "-c", script)
    assert "gpu3" in (tmp_path / "1.log").read_text() and "gpu5" in (tmp_path / "2.log").read_text()


@pytest.mark.parametrize(
    "arguments",
    [["JOB=1:2", "x.log", "true"], ["JOB=0:2", "JOB.log", "true"], ["--nope", "1", "x.log", "true"], ["x.log"]],
)
def test_a_wrong_command_line_starts_nothing(prova, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    prova.refuses("launch", *arguments)
    assert not list(tmp_path.iterdir())


def test_stopping_the_launcher_stops_its_jobs(tmp_path):
    script = f"trap 'touch {tmp_path}/stopped; exit' INT TERM; touch {tmp_path}/started; sleep 20"
    launcher = subprocess.Popen([sys.executable, "-m", "prova", "launch", tmp_path / "log", "bash", "-c", script])
    for name in ("started", "stopped"):
        deadline = time.monotonic() + 15
        while not (tmp_path / name).exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert (tmp_path / name).exists()
        launcher.send_signal(signal.SIGTERM)
    assert launcher.wait(15) != 0


def test_more_jobs_at_once_than_gpus_do_not_share_one(prova, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    script = f"mkdir {tmp_path}/gpu && sleep 0.2 && rmdir {tmp_path}/gpu"
    prova("launch", "--gpu", 1, "--max-jobs-run", 2, "JOB=1:2", tmp_path / "JOB.log", "bash", "-c", script)


@pytest.mark.parametrize(("limit", "threads"), [("1", "1"), ("3,2", "3"), ("64", "8"), ("", "8")])
def test_the_users_thread_limit_holds(prova, tmp_path, monkeypatch, limit, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    prova("launch", tmp_path / "log", "printenv", "OMP_NUM_THREADS")
    assert (tmp_path / "log").read_text().splitlines()[-3] == threads
