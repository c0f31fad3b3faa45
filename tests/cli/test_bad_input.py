import pytest

from sdtjax.cli.wording import in_option_terms

MISTAKES = {
    "fitt trials.csv": "'fit'",
    "fit trials.csv --modle wiener": "--model",
    "fit trials.csv -m weiner": 'Did you mean "wiener"?',
    "fit trails.csv -m wiener": 'Did you mean "trials.csv"?',
    "fit lineups.csv -m wiener": "Pass --column rt=NAME.",
    "fit trials.csv -m wiener -c rt": "--column rt=RT_dec",
    "fit trials.csv -m wiener -c rt=a -c rt=b": "has rt twice",
    "fit trials.csv -m wiener -c bins=3": "not a column role",
    "fit trials.csv -m wiener -c choice=rt -c rt=rt": "pass --missing ",
    "fit trials.csv -m wiener --timing observed": "--model wiener has no --timing",
    "fit trials.csv -m two-stage --timing late": "--timing late is not known",
    "fit trials.csv -m two-stage": "--column confidence=NAME",
    "fit trials.csv -m wiener --surest lowest": "--surest is for lineups",
    "fit trials.csv -m wiener --fix w=half": '--fix w: "half" is not a number',
    "fit trials.csv -m wiener --fix priors=1": 'no parameter "priors"',
    "fit trials.csv -m wiener -f 'v ~ (1 | subject)'": "needs sdtjax sample",
    "fit trials.csv -m wiener --rt-limits 3,1": "--rt-limits takes",
    "fit trials.csv -m wiener --only subject=7": '"subject" is never 7',
    "fit trials.csv -m wiener --out trials.csv/results": "trials.csv is a file",
    "fit lineups.csv -m mixed": "--procedure",
    "fit lineups.csv -m mixed --procedure group --rule a=ensemble": 'no rule for group "b"',
    "sample trials.csv -m wiener --prior 'v=Normal(0, -1)'": "cannot take these numbers",
    "sample trials.csv -m wiener --prior v=1": "not a distribution",
    "sample trials.csv -m wiener --draws 0": "draws is a whole number",
    "roc lineups.csv --limit 0.9": "--limit",
    "recover -m wiener --truth v=1": "--truth has no a",
    "recover -m wiener --bins 3": "need a FILE",
    "recover trials.csv -m wiener --condition level=1,2": "Leave out --condition",
}


@pytest.mark.parametrize("command", MISTAKES)
def test_a_mistake_gets_status_2_and_its_remedy(run, command):
    result = run(f"{command} --json")
    assert (result.status, result.out) == (2, "")
    assert MISTAKES[command] in result.err


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ('pass missing={"choice": [9]}.', "pass --missing choice=9."),
        ('Pass decimal="." or decimal=",".', 'Pass --decimal "." or --decimal ",".'),
        ("Pass target_accept=0.97, or", "Pass --target-accept 0.97, or"),
        ('as in sheet="Day 1".', 'as in --sheet "Day 1".'),
        ("or pass stimulus=None.", "or pass --column stimulus=None."),
    ],
)
def test_arguments_become_options_once(python, shell):
    assert in_option_terms(python) == shell
    assert in_option_terms(shell) == shell


@pytest.mark.parametrize("text", ['column "set size=6"', "TwoStage(timing='free', origin='start')"])
def test_names_and_calls_are_left_alone(text):
    assert in_option_terms(text) == text
