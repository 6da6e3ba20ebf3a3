"""`json` and `re` for the modules that a hook loads. Importing the real ones takes as long as Python's start.

Plain `loads` and `dumps` call the C code that `json` itself calls. Any other use imports the real module.
"""

import _json

TYPE_CHECKING = False


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        return getattr(__import__(self._name), attribute)


class _DecoderDefaults:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


class _Json(_LazyModule):
    def loads(self, text: str | bytes) -> object:
        try:
            value = (text if isinstance(text, str) else text.decode()).strip(" \t\r\n")
            parsed, end = _json.make_scanner(_DecoderDefaults)(value, 0)  # type: ignore[arg-type]
        except (ValueError, StopIteration, SystemError):  # the last is a syntax error, in Python 3.11
            end = None
        if end and end == len(value):
            return parsed
        import json  # it knows other encodings, and words the error

        return json.loads(text)

    def dumps(self, value: object, *, ensure_ascii: bool = True, indent: int | None = None) -> str:
        if indent is not None:
            import json

            return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent)
        quote = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
        return "".join(_json.make_encoder({}, _refuse, quote, None, ": ", ", ", False, False, True)(value, 0))


def _refuse(value: object) -> object:
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


if TYPE_CHECKING:
    import json as json
    import re as re
else:
    json, re = _Json("json"), _LazyModule("re")
