"""Files that SOPS encrypted. We hold no key, so their shape is rendered, with a stand-in for each value."""

from typing import Any

from argoplan.manifests.load import load_documents

STAND_IN = "encrypted"

_STAND_INS = {"type:int]": 0, "type:float]": 0, "type:bool]": False}


def documents_with_stand_ins(content: bytes) -> list[Any]:
    values = [document.value for document in load_documents(content)]
    return [_replaced(_without_envelope(value)) for value in values]


def _without_envelope(value: Any) -> Any:
    return {key: item for key, item in value.items() if key != "sops"} if isinstance(value, dict) else value


def _replaced(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item) for item in value if not (_is_encrypted(item) and item.endswith("type:comment]"))]
    return _STAND_INS.get(value.rpartition(",")[2], STAND_IN) if _is_encrypted(value) else value


def _is_encrypted(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("ENC[")
