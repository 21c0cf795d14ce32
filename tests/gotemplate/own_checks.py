"""Functions whose results cannot be drawn at random and compared with Go's: a template, and a pattern for its outcome.

Either the result depends on the clock or on chance, or helm replaces the function, or it needs a key to work on.
"""

_KEY = '(genPrivateKey "ecdsa")'
_CA = f'(genCAWithKey "ca" 1 {_KEY})'
_SUBJECT = '"shop" (list "192.0.2.1") (list "shop.example") 1'
_BCRYPT = r"\$2a\$10\$[./A-Za-z0-9]{53}"


def _pem(label):
    return rf"-----BEGIN {label}-----\n[A-Za-z0-9+/=\n]+-----END {label}-----\n"


def _pair(call, key):
    return f"{{{{with {call}}}}}{{{{.Cert}}}}{{{{.Key}}}}{{{{end}}}}", _pem("CERTIFICATE") + _pem(f"{key} PRIVATE KEY")


OWN_CHECKS = {
    "now": ('{{typeOf now}} {{gt now.Year 2024}} {{now.Format "-0700 MST"}}', r"time\.Time true \+0000 UTC"),
    "ago": ('{{now | dateModify "-90m" | ago}}', "1h30m[0-9]+s"),
    "randAlpha": ("{{randAlpha 200}}{{randAlpha -1}}", "[A-Za-z]{200}"),
    "randAlphaNum": ("{{randAlphaNum 200}}", "(?=.*[0-9])[A-Za-z0-9]{200}"),
    "randNumeric": ("{{randNumeric 200}}", "[0-9]{200}"),
    "randAscii": ("{{randAscii 200}}", r"(?=.*\W)[ -~]{200}"),
    "randInt": ("{{range 100}}{{randInt 3 5}}{{end}}", "(?=.*3)(?=.*4)[34]{100}"),
    "randBytes": ("{{randBytes 4}}", "[A-Za-z0-9+/]{6}=="),
    "shuffle": (
        '{{$s := "abcdefghijklmnopé"}}{{ne $s (shuffle $s)}} {{shuffle $s | splitList "" | sortAlpha | join ""}}',
        "true abcdefghijklmnopé",
    ),
    "uuidv4": ("{{uuidv4}}", "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"),
    "bcrypt": ('{{bcrypt "a"}} {{bcrypt (repeat 73 "a")}}', _BCRYPT + " failed to encrypt .* exceeds 72 bytes"),
    "htpasswd": ('{{htpasswd "me" "a"}} {{htpasswd "a:b" "c"}}', f"me:{_BCRYPT} invalid username: a:b"),
    "derivePassword": ('{{derivePassword 1 "long" "password" "user" "example.com"}}', r"ZedaFaxcZaso9\*"),
    "encryptAES": ('{{encryptAES "key" "text"}}', "[A-Za-z0-9+/]{43}="),
    "decryptAES": ('{{encryptAES "key" "sixteen letters!" | decryptAES "key"}}', "sixteen letters!"),
    "genPrivateKey": (
        '{{genPrivateKey "ecdsa"}}{{genPrivateKey "ed25519"}}{{genPrivateKey "other"}}',
        _pem("EC PRIVATE KEY") + _pem("PRIVATE KEY") + "Unknown type other",
    ),
    "genCA": _pair('genCA "ca" 1', "RSA"),
    "genCAWithKey": _pair(_CA, "EC"),
    "genSelfSignedCert": _pair('genSelfSignedCert "shop" nil nil 1', "RSA"),
    "genSelfSignedCertWithKey": _pair(f"genSelfSignedCertWithKey {_SUBJECT} {_KEY}", "EC"),
    "genSignedCert": _pair(f"genSignedCert {_SUBJECT} {_CA}", "RSA"),
    "genSignedCertWithKey": _pair(f"genSignedCertWithKey {_SUBJECT} {_CA} {_KEY}", "EC"),
    "buildCustomCert": _pair(f"buildCustomCert (b64enc {_CA}.Cert) (b64enc {_KEY})", "EC"),
    "fail": ('{{fail "not here"}}', "template: .* error calling fail: not here"),
    "fromJson": ('{{fromJson "[1e6, {}]"}} {{fromJson "{"}}', r"\[1e\+06 map\[\]\] <no value>"),
}
