"""Files as loggers, scripts and people write them. Each holds error = n^(-1/2), exactly."""

import json

import pytest

PLAIN = ("--x", "n", "--y", "error")
ROWS = [(4**k, 2.0**-k) for k in range(1, 6)]


def lines(header, row):
    return "\n".join([header, *(row.format(n=n, e=e) for n, e in ROWS)]) + "\n"


RECORDS = [{"n": n, "error": e} for n, e in ROWS]
READABLE = {
    "a name of two words": lines(
"n      train loss  error     seconds", "{n:<7}0.5         {e:<10}{n}",
),
    "a label of two words": lines(
"model      n     error    seconds  note", "ResNet 50  {n:<6}{e:<9}{n}",
),
    "an empty cell": "n     warmup  error    seconds\n"
    + "".join(f"{n:<6}{'5' * (n < 100):<8}{e:<9}{n}\n" for n, e in ROWS),
    "doubled tabs": lines("n\t\terror", "{n}\t{e}"),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "a JSON list": json.dumps(RECORDS, indent=2),
    "a trainer's state": json.dumps({"epoch": 1, "log_history": RECORDS}, indent=2),
    "Markdown": lines("Results\n\n| **n** | `error` |\n|--:|:--|", "| {n} | {e} |") + "\nEnd.\n",
    "a code fence": lines("```csv\nn,error", "{n},{e}") + "```\n",
    "sizes": "n,error\n250k,2\n1M,1\n4M,0.5\n0.1B,0.1\n1T,0.001\n",
    "a constant seed": lines("n,seed,error", "{n},42,{e}"),
    "accents": lines("n,error,source", "{n},{e},généré"),
    "colours": lines("\x1b[1mn\x1b[0m,error", "{n},\x1b[32m{e}\x1b[0m"),
    "a note of two lines": lines("n,error,note", '{n},{e},"slow,\nbut fine"'),
    "a second header": "n,error,train\n1,1,1\n4,.5,.2\ntrain,n,error\n.1,16,.25\n.01,64,.125\n",
}  # fmt: skip


@pytest.mark.parametrize("kind", READABLE)
def test_it_is_read_rightly(fit_json, kind):
    (fit,) = fit_json(READABLE[kind], *PLAIN, "--expect", "-1/2")["fits"]
    assert (fit["exponent"], fit["verdict"]) == (pytest.approx(-0.5), "pass")


def test_a_short_file_with_a_greek_name_is_utf_8(fit_json):
    (fit,) = fit_json(lines("n,ε", "{n},{e}"), "--x", "n", "--y", "ε")["fits"]
    assert fit["exponent"] == pytest.approx(-0.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('n,error,note\n1,1,a\n4,.5,"a\n16,.5,a\n64,.5,a\n', "row 3 opens a quote"),
        ("n warmup error seconds\n4 5 0.5 1\n16 0.25 2\n64 5 0.125 3\n", "row 3 has 3 values"),
        ('{"n": 4, "error": 0.5}\n{"n": 16, "err', "row 2 is no whole JSON record"),
        ("n,error\n512B,1\n1K,0.7\n1M,0.02\n1G,0.001\n", "bytes or billions"),
    ],
)
def test_what_has_two_readings_is_refused(refusal, content, cause):
    assert cause in refusal(content, *PLAIN)


@pytest.mark.parametrize("choice", [("--by", "model"), ("--where", "model == 'cafe\u0301'")])
def test_an_accent_saved_apart_from_its_letter_is_the_same_label(fit_json, choice):
    content = lines("n,error,model", "{n},{e},café").replace("é", "e\u0301", 1)
    (fit,) = fit_json(content, *PLAIN, *choice)["fits"]
    assert (fit["rows"], fit["exponent"]) == (5, pytest.approx(-0.5))


def test_a_second_y_is_not_ignored(refusal):
    assert "--y" in refusal(lines("n,a,error", "{n},1,{e}"), "--y", "a", *PLAIN)


@pytest.mark.parametrize("spelling", ["nan", "#NUM!", "NA", "null", "-nan(ind)", "", "inf"])
def test_every_spelling_of_a_diverged_run_withholds_the_pass(fit_json, spelling):
    rows = [f"{n},{s},{e * (1 + s / 100 * (-1) ** n)}" for n, e in ROWS for s in range(5)]
    flags = (*PLAIN, "--expect", "-1/2", "--skip-bad-rows")
    assert fit_json("\n".join(["n,seed,error", *rows]), *flags)["report"]["verdict"] == "pass"
    report = fit_json("\n".join(["n,seed,error", *rows, f"1024,5,{spelling}"]), *flags)["report"]
    assert report["verdict"] == "inconclusive"
    assert "diverged" in report["headline"]


STEPS = range(100, 2100, 100)
LIGHTNING = "epoch,step,train_loss,val_loss\n" + "".join(
    f"0,{t},{t**-0.3},\n" + f"0,{t},,{3 * t**-0.3}\n" * (t % 300 == 0) for t in STEPS
)
WANDB = '"Step","a - train/loss","a - val/loss"\n' + "".join(
    f'"{t}","{1 / t}","{t**-0.3 if t % 300 == 0 else ""}"\n' for t in STEPS
)


@pytest.mark.parametrize(
    ("log", "y"),
    [
        (LIGHTNING, "val_loss"),
        (LIGHTNING, "train_loss"),
        (LIGHTNING, "val_loss - train_loss"),
        (WANDB, "a - val/loss"),
        (WANDB, "2 * `a - val/loss`"),
    ],
    ids=range(5),
)
def test_a_row_that_logs_another_metric_is_no_lost_run(fit_json, log, y):
    found = fit_json(log, "--x", "step", "--y", y, "--expect", "-0.3")
    assert found["fits"][0]["exponent"] == pytest.approx(-0.3)
    assert found["report"]["verdict"] == "pass"
    assert "log other metrics" in str(found["report"]["methods"])


def test_no_cell_commands_the_terminal(run, claim_file):
    rows = [
        {"n": n, "seed": s, "error": e * (k + s / 50), "\x1b]0;x\x07m": f"\x1b[2J{k}"}
        for n, e in ROWS
        for s in range(3)
        for k in (1, 2)
    ]
    path = claim_file("error <~ n^(-1/2)", rows=rows)
    fit = run("fit --x n --y error --by nothing", path.with_name("runs.csv"))
    assert not {"\x1b", "\x07"} & set(run("check", path).out + fit.err)


@pytest.mark.parametrize("record", ['"a.b": 1, "a": {"b": 2}', '"a.b": 1, "a.b": 2'])
def test_a_record_with_two_values_for_one_name_is_refused(refusal, record):
    assert "two values for 'a.b'" in refusal(f'{{"n": 1, {record}}}\n', "--x", "n", "--y", "a.b")


def test_a_size_that_may_name_a_column_is_refused(refusal):
    table = "N,B,loss\n100M,32,3\n1B,32,2\n10B,32,1\n"
    assert "1*B" in refusal(table, "--x", "N", "--y", "loss", "--where", "N >= 1B")
