import pytest

import derive

CLEAN = 'kind = "online"\nparameters = ["beta"]\nactivation = "erf(beta*x - 0.5)"\n'
ONLINE = 'kind = "online"\nactivation = "erf(x)"\n'


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("# Rôle des biais\n\n" + CLEAN.rstrip()).encode(),
        CLEAN.replace("beta", "β").replace("-", "−").encode(),
        CLEAN.replace('"', "'").replace("online", "Online").encode(),
    ],
)
def test_files_as_people_save_them_give_the_same_model(tmp_path, model_file, content):
    path = tmp_path / "mon modèle.toml"
    path.write_bytes(content)
    assert derive.load(path).family.rule == derive.load(model_file(CLEAN)).family.rule


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONLINE + "bias = true", "unknown key 'bias'. Did you mean 'biases'"),
        ('kind = "onlin"', "Did you mean 'online'"),
        ('kind = "online"', "'activation' is missing"),
        ('kind = "online"\nactivation = "erf(a*x)"', "activation: unknown name 'a'"),
        ('kind = "online"\nactivation = erf(x)', "not valid TOML"),
        ('kind = "online"\nactivation = "exec(x)"', "unknown function 'exec'"),
        ('kind = "online"\nactivation = "sign(x)"', "δ function"),
        ('kind = "online"\nactivation = "sqrt(x)"', "must be real for every x"),
        ('kind = "online"\nactivation = "exp(exp(exp(x)))"', "grows too fast"),
        (ONLINE + 'parameters = ["limit"]', "the name 'limit' is taken"),
        (ONLINE + 'biases = "yes"', "expected true or false"),
        (ONLINE + 'parameters = ["K"]', "the name 'K' is taken"),
        (ONLINE + 'parameters = ["a b"]', "is not a name"),
        (ONLINE + 'parameters = ["a"]\n[domains]\na = "complex"', "domains.a: unknown value"),
        (ONLINE + 'update = "tanh(target - output)"', "polynomial in target and output"),
        (ONLINE + "noise_variance = -1", "cannot be negative"),
    ],
)
def test_a_bad_file_gets_status_2_and_one_message(cli, model_file, text, message):
    outcome = cli("show", model_file(text))
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("derive: model.toml") and message in outcome.err
    assert outcome.err.count("\n") == 1


def test_another_encoding_is_named(cli, tmp_path):
    (tmp_path / "wide.toml").write_text(CLEAN, encoding="utf-16")
    assert "UTF-8" in cli("show", tmp_path / "wide.toml").err
