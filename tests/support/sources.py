"""Small charts, kustomizations and plugins for the tests of sources."""

CONFIG = "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {level: info}}"
SOPS_ENVELOPE = "sops: {mac: 'ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]', version: 3.9.0}\n"


def sealed(kind="str"):
    return f"'ENC[AES256_GCM,data:Y2lwaGVy,iv:aXY=,tag:dGFn,type:{kind}]'"


def template(expression="toJson .Values"):
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Chart.Name }}'}\ndata:\n"
    return f"{head}  out: {{{{ {expression} | quote }}}}\n"


def chart(folder="shop", expression="toJson .Values", *, dependencies=""):
    name = folder.rpartition("/")[2]
    return {
        f"{folder}/Chart.yaml": f"{{apiVersion: v2, name: {name}, version: 1.0.0, dependencies: [{dependencies}]}}",
        f"{folder}/values.yaml": "level: info",
        f"{folder}/templates/config.yaml": template(expression),
    }


def overlay(text, folder="shop"):
    return {f"{folder}/kustomization.yaml": text, f"{folder}/config.yaml": CONFIG}


def plugin(script, name="tool", **spec):
    generate = {"command": ["sh", "-c", script] if isinstance(script, str) else script}
    return {"metadata": {"name": name}, "spec": {"generate": generate, **spec}}
