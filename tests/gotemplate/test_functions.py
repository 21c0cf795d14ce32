"""What generated calls cannot show: chance, the clock, keys, and that no function of Sprig is missing."""

import json
import re
from ipaddress import ip_address

import bcrypt
import pytest
from cryptography import x509
from gotemplate import generate, oracle
from gotemplate.own_checks import OWN_CHECKS

from argoplan.gotemplate import TemplateError, parse, sprig


@pytest.mark.parametrize("name", OWN_CHECKS)
def test_own_check(name):
    text, pattern = OWN_CHECKS[name]
    assert re.search(rf"\b{name}\b", text)
    try:
        outcome = parse(text).render(None)
    except TemplateError as error:
        outcome = error.message
    assert re.fullmatch(pattern, outcome)


def test_go_passes_the_own_checks_too(tmp_path):
    checks = dict(check for name, check in OWN_CHECKS.items() if name not in ("fromJson", "fail"))
    answers = oracle.answers(list(checks), tmp_path)
    assert [text for text, pattern in checks.items() if not re.fullmatch(pattern, answers[text] or "")] == []


def test_all_of_sprig_is_there_but_what_argo_cd_removes():
    names = [name for group in sprig.GROUPS for name in sprig.functions_in(group)]
    assert len(names) == len(set(names)) == 211 - len(["env", "expandenv", "getHostByName"])
    assert generate.FUNCTIONS.keys() >= sprig.MUTATING | sprig.VOLATILE


@pytest.mark.parametrize("name", ["env", "expandenv", "getHostByName", "include", "tpl", "required"])
def test_no_function_reads_the_environment_or_comes_from_helm(name):
    with pytest.raises(TemplateError, match=f'function "{name}" not defined'):
        parse(f'{{{{{name} "a"}}}}')


def test_keys_and_values_go_by_key():
    assert oracle.ours('{{$d := dict "b" 1 "a" 2}}{{keys $d}} {{values $d}}') == "[a b] [2 1]"


def test_local_time_is_utc_and_a_float_is_no_date():
    assert oracle.ours('{{date "15:04 MST" 0}} {{ne (date "2006" 0.0) "1970"}}') == "00:00 UTC true"


def test_a_bcrypt_hash_fits_its_password():
    assert bcrypt.checkpw("café".encode(), oracle.ours("{{bcrypt .word}}").encode())


def test_a_certificate_is_signed_by_its_authority_and_has_its_names():
    text = """{{$ca := genCAWithKey "ca" 2 (genPrivateKey "ed25519")}}
        {{$leaf := genSignedCertWithKey "shop" (list "192.0.2.1") (list "shop.example") 3 $ca (genPrivateKey "ecdsa")}}
        {{list $ca $leaf | toJson}}"""
    ca, leaf = (x509.load_pem_x509_certificate(pair["Cert"].encode()) for pair in json.loads(oracle.ours(text)))
    leaf.verify_directly_issued_by(ca)
    names = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [name.value for name in names] == ["shop.example", ip_address("192.0.2.1")]
    assert (leaf.subject.rfc4514_string(), (leaf.not_valid_after_utc - leaf.not_valid_before_utc).days) == (
        "CN=shop",
        3,
    )
    assert [cert.extensions.get_extension_for_class(x509.BasicConstraints).value.ca for cert in (ca, leaf)] == [
        True,
        False,
    ]


def test_go_reads_our_secrets_and_keys(tmp_path):
    secret = generate.quoted(oracle.ours('{{encryptAES "key" .word}}'))
    pair = oracle.ours('{{with genCA "ca" 1}}{{b64enc .Cert | quote}} {{b64enc .Key | quote}}{{end}}')
    texts = [
        f'{{{{decryptAES "key" {secret}}}}}',
        f"{{{{buildCustomCert {pair}}}}}",
        '{{decryptAES "key" "c2hvcnQ="}}',
        '{{buildCustomCert "YQ==" "YQ=="}}',
        '{{genCAWithKey "ca" 1 "no key"}}',
        '{{genSelfSignedCertWithKey "a" (list "no address") nil 1 (genPrivateKey "ecdsa")}}',
        '{{derivePassword 7 "maximum" "a" "é" "c"}} {{derivePassword 1 "other" "a" "b" "c"}}',
    ]
    assert oracle.differences(texts, tmp_path) == []
    assert [oracle.ours(text) is oracle.FAILS for text in texts[:3]] == [False, False, True]


@pytest.mark.parametrize(
    ("url", "hostname"),
    [
        ("http://[::1]:80/", "::1"),
        ("postgres://a:1,b:2/db", "a:1,b"),
        ("https://a:1,b:2/", oracle.FAILS),
        ("http://[192.0.2.1]/", oracle.FAILS),
        ("http://a[b]/", oracle.FAILS),
        ("git@git.example:acme/shop.git", oracle.FAILS),
    ],
)
def test_hosts_are_as_strict_as_in_go_1_26(url, hostname):
    assert oracle.ours(f'{{{{(urlParse "{url}").hostname}}}}') == hostname


def test_a_pattern_that_only_go_may_take_is_an_error_and_never_a_mismatch():
    with pytest.raises(TemplateError, match="cannot compile this regexp"):
        parse(r'{{regexMatch `\p{Letter}` "a"}}').render(None)


def test_go_agrees_on_rare_arguments(tmp_path):
    calls = [
        'regexReplaceAll "[^a-z]" (trunc 4 .word) "-"',
        'merge (dict "a" (split "," "p")) (dict "a" (dict "x" "y"))',
        'merge (dict "a" (split "," "p")) (dict "a" (split "," "q,r"))',
        'deepCopy (semver "1.2.3")',
        "chunk -7 (list 7)",
        'semverCompare "1||2 - 3" "2"',
        'swapcase "\u01c5 \u01c6"',
        'printf "%s-%v%%s" .name .word',
        'printf "%%s%v" .name',
    ]
    assert oracle.differences(map(generate.shown, calls), tmp_path) == []
